/** Shows a tool's view, through the official `AppBridge`. What the view asks of its server goes to the back end's gate. */
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge"
import type { McpApps } from "effect-mcp-client/v4"
import type { Call } from "../account.js"
import { ask, h } from "./dom.js"

type Result = Parameters<AppBridge["sendToolResult"]>[0]

const maxHeight = 640

/** `resultOf` waits for the end of a turn, which may need its user's approval first. */
export const show = async (parent: HTMLElement, call: Call, resultOf: (turn: string) => Promise<unknown>) => {
  const view = call.name
  const { allow, csp, html, origin } = await ask<McpApps.View & { origin: string }>("views/read", { view })
  const frame = parent.appendChild(h("iframe", { title: `The view of ${view}`, allow }))
  frame.sandbox.add("allow-scripts", "allow-same-origin", "allow-forms")
  const inner = frame.contentWindow
  if (inner === null) return

  const theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"
  const offered = { serverTools: {}, serverResources: {}, openLinks: {}, message: { text: {} } }
  const bridge = new AppBridge(null, { name: "example-backend", version: "1" }, offered, { hostContext: { theme } })
  bridge.onsandboxready = () => void bridge.sendSandboxResourceReady({ html })
  bridge.oninitialized = () => {
    void bridge.sendToolInput({ arguments: call.args })
    // The two packages each have their own type for the specification's result.
    void bridge.sendToolResult(call.result as Result)
  }
  bridge.onsizechange = ({ height = 0 }) => (frame.style.height = `${Math.min(height + 2, maxHeight)}px`)
  bridge.oncalltool = async ({ arguments: args = {}, name }) =>
    // As above.
    (await resultOf(await ask("views/call", { view, name, args }))) as Result
  bridge.onreadresource = ({ uri }) => ask("views/resource", { view, uri })
  // A view only suggests a message, and its user sends it.
  bridge.onmessage = async ({ content }) => {
    const value = content.map((part) => (part.type === "text" ? part.text : "")).join(" ")
    Object.assign(document.querySelector("[name=text]") ?? {}, { value })
    return {}
  }
  bridge.onopenlink = async ({ url }) => {
    const isAllowed = url.startsWith("https://") && confirm(`Open ${url}?`)
    if (isAllowed) open(url, "_blank", "noreferrer")
    return { isError: !isAllowed }
  }
  await bridge.connect(new PostMessageTransport(inner, inner))
  frame.src = `${origin}/frame?${new URLSearchParams({ csp }).toString()}#${allow}`
}
