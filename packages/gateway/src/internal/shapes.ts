/** What our client has read from a server of any revision, as a client of one revision can take it. */
import { asSent, stringifyExact } from "#base/exactJson"
import { asObject, isObject, type JsonObject } from "#base/json"
import { hasStructured, itemIn } from "#server/revisions"
import { block as inWords } from "#tools/render"
import type * as McpSchema from "effect-mcp-client/McpSchema"

type Protocol = McpSchema.ProtocolVersion

/** What a hub adds to an item, and what concerns only the way between the gateway and that server. */
const ownFields = new Set(["server", "originalName", "execution", "resultType", "ttlMs", "cacheScope"])

/** What is not the protocol's own in a `_meta` is for the other end. */
export const metaOf = (meta: unknown): JsonObject | undefined => {
  const kept = Object.entries(asObject(meta)).filter(
    ([key]) => !/^(progressToken$|io\.modelcontextprotocol\/)/.test(key)
  )
  return kept.length > 0 ? Object.fromEntries(kept) : undefined
}

export const passed = (value: object): JsonObject =>
  Object.fromEntries(
    Object.entries(value).flatMap(([key, field]) =>
      ownFields.has(key) ? [] : [[key, key === "_meta" ? metaOf(field) : field]]
    )
  )

export const item = (protocol: Protocol, listed: object): JsonObject => itemIn(protocol, passed(listed))

export const tool = (protocol: Protocol, listed: McpSchema.Tool): JsonObject =>
  item(protocol, {
    ...listed,
    inputSchema: { ...listed.inputSchema, type: "object" },
    outputSchema: hasStructured(protocol, listed.outputSchema?.type === "object") ? listed.outputSchema : undefined
  })

const since: Partial<Record<McpSchema.ContentBlock["type"], string>> = {
  audio: "2025-03-26",
  resource_link: "2025-06-18",
  unknown: "never"
}

/** A kind of block that the revision lacks is described in words. */
export const block = (protocol: Protocol, given: McpSchema.ContentBlock): McpSchema.ContentBlock =>
  protocol >= (since[given.type] ?? "") ? given : { type: "text", text: inWords(given) }

export const toolResult = (protocol: Protocol, result: McpSchema.CallToolResult): JsonObject => {
  const { structuredContent } = result
  const content = result.content.map((one) => block(protocol, one))
  if (structuredContent === undefined || hasStructured(protocol, isObject(structuredContent)))
    return passed({ ...result, content })
  const text = stringifyExact(structuredContent, asSent)
  const isShown = content.some((one) => one.type === "text" && one.text.replace(/\s/g, "") === text.replace(/\s/g, ""))
  return passed({
    ...result,
    structuredContent: undefined,
    content: isShown ? content : [...content, { type: "text", text }]
  })
}
