/**
 * Three MCP servers and their issuer, on one loopback port. Two keep sessions and a stream of events, and one speaks
 * 2026-07-28. A refresh token works once, and a second use ends its login.
 */
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import { text } from "node:stream/consumers"
import { setTimeout } from "node:timers/promises"
import { serve } from "./ipc.mjs"

const lifetimeSeconds = 5
/** Each way, so that the replicas have time to race for a refresh. */
const latencyMillis = 25

const codes = new Map()
/** By token: its login, and what has happened to it. */
const [accessTokens, refreshTokens] = [new Map(), new Map()]
const sessions = new Map()
const seen = { logins: 0, refreshes: 0, calls: 0, strangers: 0, replays: [], booked: [] }
const responses = new Set()
let cut, onBooking

const tools = ["whoami", "search", "read", "write", "book"].map((name) => ({
  name,
  description: `Does ${name} for the user whose token came with the call.`,
  inputSchema: { type: "object", properties: { user: { type: "string" } } }
}))

const issue = (login) => {
  const [access_token, refresh_token] = [randomUUID(), randomUUID()]
  accessTokens.set(access_token, { login, expiresAt: Date.now() + lifetimeSeconds * 1000 })
  refreshTokens.set(refresh_token, { login })
  return [200, { access_token, refresh_token, token_type: "Bearer", expires_in: lifetimeSeconds }]
}

const grant = (form, replica) => {
  if (form.get("grant_type") === "authorization_code") {
    const login = codes.get(form.get("code"))
    if (!codes.delete(form.get("code"))) return [400, { error: "invalid_grant" }]
    seen.logins++
    return issue(login)
  }
  const token = refreshTokens.get(form.get("refresh_token"))
  if (token.spent) {
    token.login.isEnded = true
    seen.replays.push({ user: token.login.user, resource: token.login.resource, spent: token.spent })
  }
  if (token.login.isEnded) return [400, { error: "invalid_grant" }]
  token.spent = { replica, at: Date.now() }
  seen.refreshes++
  return issue(token.login)
}

const mcp = async (request, response, body) => {
  const { expiresAt, login } = accessTokens.get(request.headers.authorization?.slice("Bearer ".length)) ?? {}
  if (login === undefined || login.isEnded || expiresAt < Date.now()) {
    const metadata = `${origin}/.well-known/oauth-protected-resource${request.url}`
    return [401, undefined, { "www-authenticate": `Bearer resource_metadata="${metadata}", scope="tools"` }]
  }
  const { id, method, params } = JSON.parse(body || "{}")
  const session = request.headers["mcp-session-id"]
  const meantFor = [params?.arguments?.user, sessions.get(session)]
  if (login.resource !== origin + request.url || meantFor.some((user) => user && user !== login.user)) seen.strangers++
  if (request.method === "DELETE") return [sessions.delete(session) ? 204 : 404]
  if (request.method === "GET") return response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders()
  if (id === undefined) return [202]
  const isStateless = request.url === "/mcp/files"
  const hints = isStateless ? { resultType: "complete", ttlMs: 0, cacheScope: "private" } : {}
  const answer = (result, headers) => [200, { jsonrpc: "2.0", id, result: { ...hints, ...result } }, headers]
  if (method === "tools/list") return answer({ tools })
  if (params?.name === "book") await setTimeout(100, (seen.booked.push(login.user), onBooking?.()))
  if (method === "tools/call") return (seen.calls++, answer({ content: [{ type: "text", text: login.user }] }))
  if (method === "server/discover" && isStateless) {
    return answer({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} } })
  }
  if (method !== "initialize")
    return [400, { jsonrpc: "2.0", id, error: { code: -32601, message: "Method not found" } }]
  const opened = randomUUID()
  sessions.set(opened, login.user)
  return answer(
    {
      protocolVersion: "2025-11-25",
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: "soak", version: "1" }
    },
    { "mcp-session-id": opened }
  )
}

const route = async (request, response, body) => {
  const [, resource] = request.url.split("/.well-known/oauth-protected-resource")
  if (resource) return [200, { resource: origin + resource, authorization_servers: [origin] }]
  if (request.url.startsWith("/mcp/")) return mcp(request, response, body)
  if (request.url === "/register") return [201, { ...JSON.parse(body), client_id: randomUUID() }]
  if (request.url === "/token") {
    await setTimeout(latencyMillis)
    const replica = request.headers["x-replica"]
    const answer = grant(new URLSearchParams(body), replica)
    if (cut && cut.replica === replica) return cut.resolve()
    return setTimeout(latencyMillis, answer)
  }
  return [
    200,
    {
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
      token_endpoint_auth_methods_supported: ["none"]
    }
  ]
}

const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
  responses.add(response)
  response.on("close", () => responses.delete(response))
  const received = await text(request).catch(() => undefined)
  const [status, body, headers] = (received !== undefined && (await route(request, response, received))) || []
  if (status) response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body))
})
await once(server.listen(0, "127.0.0.1"), "listening")
const origin = `http://127.0.0.1:${server.address().port}`

serve({
  origin: () => origin,
  seen: () => ({ ...seen, open: responses.size }),
  /** From now on, this replica's refreshes are spent and not answered. It returns at the first. */
  cut: (replica) => new Promise((resolve) => (cut = { replica, resolve })),
  /** Returns once a call to `book` has run and has not been answered, or after ten seconds. */
  booking: () => Promise.race([new Promise((resolve) => (onBooking = resolve)), setTimeout(10_000)]),
  /** Stands in for the person, and gives the callback. */
  authorize: (url, user) => {
    const [query, code] = [new URL(url).searchParams, randomUUID()]
    codes.set(code, { user, resource: query.get("resource") })
    return `/callback?${new URLSearchParams({ code, state: query.get("state") })}`
  }
})
