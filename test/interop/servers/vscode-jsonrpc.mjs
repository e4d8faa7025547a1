// A server on vscode-jsonrpc, over stdio.
import { createMessageConnection, ResponseError } from "vscode-jsonrpc/node"

const connection = createMessageConnection(process.stdin, process.stdout)

connection.onRequest("add", (a, b) => a + b)
connection.onRequest("greet", async ({ greeting }) => `${greeting}, ${await connection.sendRequest("name")}`)
connection.onRequest("login", () => new ResponseError(4001, "Expired", { user: "ada" }))
connection.onRequest("wait", (token) => {
  void connection.sendNotification("state", "waiting")
  return new Promise((resolve) => token.onCancellationRequested(resolve)).then(() =>
    connection.sendNotification("state", "cancelled")
  )
})
connection.onNotification("say", (text) => connection.sendNotification("state", text))
connection.listen()
