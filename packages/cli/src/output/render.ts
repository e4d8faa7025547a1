/** Results as a person reads them. */
import { excerpt } from "#base/text"
import type { Diagnostic } from "effect-mcp-client/McpClient"
import type * as McpEvents from "effect-mcp-client/McpEvents"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import { type Field, fieldsOf } from "#jsonschema/shape"
import { typeName } from "#jsonschema/typed"
import { count, indent, json, oneLine, plain, table } from "#base/layout"

const barWidth = 24

const paragraphs = (...parts: ReadonlyArray<string | false | undefined>): string => parts.filter(Boolean).join("\n\n")

interface Described {
  readonly title?: string | undefined
  readonly description?: string | undefined
}

/** The first sentence. */
const gist = ({ description, title }: Described): string =>
  oneLine((description?.trim() || title || "").split(/(?<=\.)\s+(?=[A-Z])|\n\s*\n/, 1).join(""), 120)

const signature = (name: string, parameters: Iterable<readonly [string, { readonly isRequired: boolean }]>): string =>
  oneLine(
    `${name}(${Array.from(parameters, ([key, { isRequired }]) => (isRequired ? key : `${key}?`)).join(", ")})`,
    400
  )

const entry = (head: string, item: Described): string => (gist(item) ? `${head}\n    ${gist(item)}` : head)

export const toolSignature = (tool: McpSchema.Tool): string => signature(tool.name, fieldsOf(tool.inputSchema))

export const tools = (all: ReadonlyArray<McpSchema.Tool>): string =>
  all.map((tool) => entry(toolSignature(tool), tool)).join("\n")

/** Objects within objects are opened this many levels down, and only while the table is shorter than this. */
const [maxLevels, maxRows] = [2, 200]

const fields = (title: string, top: ReadonlyMap<string, Field>): string | false => {
  const rows: Array<ReadonlyArray<string>> = []
  const add = (all: ReadonlyMap<string, Field>, prefix: string, level: number): void => {
    for (const [name, field] of all) {
      const path = prefix + excerpt(name)
      const need = field.isRequired ? "required" : field.default === undefined ? "" : `default ${json(field.default)}`
      rows.push([path, typeName(field), need, field.description ?? ""])
      if (level === maxLevels || rows.length >= maxRows) continue
      if (field.types.has("array")) add(field.items().fields(), `${path}[].`, level + 1)
      else add(field.fields(), `${path}.`, level + 1)
    }
  }
  add(top, "", 0)
  return rows.length > 0 && `${title}:\n${indent(table(rows))}`
}

export const tool = (one: McpSchema.Tool): string => {
  const hints = Object.entries(one.annotations ?? {}).flatMap(([name, value]) => (value === true ? [name] : []))
  return paragraphs(
    toolSignature(one),
    one.description && indent(one.description),
    fields("Arguments", fieldsOf(one.inputSchema)),
    one.outputSchema && fields("Output", fieldsOf(one.outputSchema)),
    hints.length > 0 && `Hints: ${oneLine(hints.join(", "))}`
  )
}

export const promptSignature = (prompt: McpSchema.Prompt): string =>
  signature(
    prompt.name,
    (prompt.arguments ?? []).map(({ name, required = false }) => [name, { isRequired: required }])
  )

export const prompts = (all: ReadonlyArray<McpSchema.Prompt>): string =>
  all.map((prompt) => entry(promptSignature(prompt), prompt)).join("\n")

export const resources = (all: ReadonlyArray<McpSchema.Resource | McpSchema.ResourceTemplate>): string =>
  table(all.map((one) => ["uriTemplate" in one ? one.uriTemplate : one.uri, one.mimeType ?? "", gist(one) || one.name]))

const size = (base64: string): string => {
  const bytes = Buffer.byteLength(base64, "base64")
  if (bytes < 1000) return count(bytes, "byte")
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`
}

const label = (...parts: ReadonlyArray<string | undefined>): string =>
  `[${oneLine(parts.filter(Boolean).join(", "), 2000)}]`

const contents = (one: McpSchema.ResourceContents, isLabelled: boolean): string => {
  if (!("text" in one) || one.text === undefined)
    return label(one.uri, one.mimeType, "blob" in one ? size(one.blob) : "")
  return isLabelled ? `${label(one.uri, one.mimeType)}\n${one.text}` : one.text
}

export const block = (one: McpSchema.ContentBlock): string => {
  switch (one.type) {
    case "text":
      return one.text
    case "image":
    case "audio":
      return label(one.type, one.mimeType, size(one.data))
    case "resource_link":
      return label(`link to ${one.uri}`, one.name)
    case "resource":
      return contents(one.resource, true)
    case "unknown":
      return label("unknown content", excerpt(json(one.raw)))
  }
}

/** Servers repeat `structuredContent` as text, so it shows only where there is nothing else. */
export const toolResult = ({ content, structuredContent }: McpSchema.CallToolResult): string =>
  content.length === 0 && structuredContent !== undefined ? json(structuredContent, 2) : content.map(block).join("\n")

export const resourceResult = (result: McpSchema.ReadResourceResult): string =>
  result.contents.map((one) => contents(one, result.contents.length > 1)).join("\n")

export const promptResult = ({ messages }: McpSchema.GetPromptResult): string =>
  messages.map(({ content, role }) => `${role}:\n${indent(block(content))}`).join("\n\n")

export const eventTypes = (all: ReadonlyArray<McpEvents.EventType>): string =>
  all
    .map((one) => entry(`${signature(one.name, fieldsOf(one.inputSchema ?? {}))} ${label(...one.delivery)}`, one))
    .join("\n")

export const event = (one: McpEvents.Event | McpEvents.Gap): string =>
  one._tag === "Gap"
    ? "gap: events may have been missed here"
    : `${oneLine(one.timestamp)} ${oneLine(one.name)} ${json(one.data)}`

export const log = ({ data, level, logger }: McpSchema.LogMessage): string =>
  oneLine(`log ${level}${logger === undefined ? "" : ` (${logger})`}: ${plain(data)}`, Infinity)

export const diagnostic = ({ excerpt: text, message }: Diagnostic): string =>
  oneLine(text === undefined ? message : `${message}: ${text}`, 400)

export const progress = ({ message = "", progress: done, total = 0 }: McpSchema.Progress): string => {
  if (!(total > 0)) return oneLine(`[${done}] ${message}`)
  const share = Math.min(1, Math.max(0, done / total)) || 0
  const bar = "#".repeat(Math.round(share * barWidth)).padEnd(barWidth, "-")
  return `[${bar}] ${String(Math.floor(share * 100)).padStart(3)}% ${oneLine(message)}`.trimEnd()
}
