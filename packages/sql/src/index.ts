// Each user's logins and values in a SQL database, for a back end with several replicas.
export * as McpUsers from "./McpUsers.js"
export * as SqlStore from "./SqlStore.js"
