// The least that a client can do: a bare pipe or socket, JSON.parse and a Map. It has no timeout and checks nothing.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { Agent, request } from "node:http"
import { fromPromises } from "./promises.mjs"

const overPipe = ({ args, command, env }, receive) => {
  const child = spawn(command, args, { env, stdio: ["pipe", "pipe", "inherit"] })
  let parts = []
  child.stdout.on("data", (chunk) => {
    let start = 0
    for (let end; (end = chunk.indexOf(10, start)) !== -1; start = end + 1) {
      receive(
        parts.length === 0
          ? chunk.toString("utf8", start, end)
          : Buffer.concat([...parts, chunk.subarray(start, end)]).toString()
      )
      parts = []
    }
    if (start < chunk.length) parts.push(chunk.subarray(start))
  })
  return { send: (text) => child.stdin.write(`${text}\n`), close: () => once(child.stdin.end() && child, "exit") }
}

const overHttp = ({ url }, receive) => {
  const agent = new Agent({ keepAlive: true })
  const read = (response) => {
    let body = ""
    response.on("data", (chunk) => (body += chunk)).on("end", () => receive(body))
  }
  return { send: (text) => request(url, { method: "POST", agent }, read).end(text), close: () => agent.destroy() }
}

export const open = async (server) => {
  const pending = new Map()
  let lastId = 0
  const { close, send } = (server.url ? overHttp : overPipe)(server, (text) => {
    const { id, result } = JSON.parse(text)
    pending.get(id)(result)
    pending.delete(id)
  })
  const ask = (method, params) =>
    new Promise((resolve) => {
      pending.set(++lastId, resolve)
      send(JSON.stringify({ jsonrpc: "2.0", id: lastId, method, params }))
    })
  await ask("initialize", { protocolVersion: "2025-11-25" })
  return fromPromises({
    call: (name, args) => ask("tools/call", { name, arguments: args }),
    list: async () => (await ask("tools/list")).tools.length,
    close
  })
}
