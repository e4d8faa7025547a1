// What needs Node's own modules, and `@effect/platform-node`.
export * as Certificates from "./Certificates.js"
export * as Keychain from "./Keychain.js"
export * as McpTerminal from "./McpTerminal.js"
export * as PublicHttp from "./PublicHttp.js"
export * as Sandbox from "./Sandbox.js"
