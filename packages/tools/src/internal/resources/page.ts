/** One server's part of the result of `list_resources`. Each entry is a line of JSON, so no text can pass for another. */
import { excerpt } from "#base/text"
import type { Resource, ResourceTemplate } from "effect-mcp-client/McpSchema"
import { isForAssistant } from "../render.js"
import { isView } from "../visibility.js"
import type { ListArguments } from "./definitions.js"
import type { Holdings } from "./holdings.js"

/** The characters of one result, which its servers share. Each still shows one entry. `McpLargeResults` leaves a page whole. */
export const pageLength = 16_000

/** A model could not write out a longer one. */
const maxUriLength = 2000

const describe = ({ description, mimeType, name, title }: Resource | ResourceTemplate) => ({
  name: excerpt(title ?? name, 100),
  description: description ? excerpt(description, 300) : undefined,
  mimeType: mimeType && excerpt(mimeType, 100)
})

const entriesOf = ({ resources, resourceTemplates, skills }: Holdings): ReadonlyArray<object> => {
  const isShown = (uri: string, entry: object) => uri.length <= maxUriLength && isForAssistant(entry) && !isView(uri)
  return [
    ...skills
      .filter((skill) => isShown(skill.uri, skill))
      .map(({ frontmatter: { description, name }, uri }) => ({
        skill: name,
        uri,
        description: excerpt(description, 1024)
      })),
    ...resourceTemplates
      .filter((template) => isShown(template.uriTemplate, template))
      .map((template) => ({ template: template.uriTemplate, ...describe(template) })),
    ...resources
      .filter((resource) => isShown(resource.uri, resource))
      .map((resource) => ({ uri: resource.uri, ...describe(resource), bytes: resource.size }))
  ]
}

export const pageOf = (
  server: string,
  holdings: Holdings,
  { offset = 0, query }: ListArguments,
  maxLength: number
): string => {
  const words = query?.toLowerCase().split(/\s+/).filter(Boolean) ?? []
  const hasWords = (entry: object) => {
    const text = Object.values(entry).join(" ").toLowerCase()
    return words.every((word) => text.includes(word))
  }
  const entries = words.length > 0 ? entriesOf(holdings).filter(hasWords) : entriesOf(holdings)
  const lines: Array<string> = []
  let length = 0
  for (const entry of entries.slice(offset)) {
    const line = JSON.stringify(entry)
    length += line.length + 1
    if (lines.length > 0 && length > maxLength) break
    lines.push(line)
  }
  const [head, end] = [`Server ${JSON.stringify(server)}`, offset + lines.length]
  const count = `${entries.length}${words.length > 0 ? " that match" : ""}`
  if (lines.length === 0) return `${head} has no entries to show${offset > 0 ? " from there" : ""}: it lists ${count}.`
  const next = `For more, call list_resources with ${JSON.stringify({ server, query, offset: end })}.`
  return [
    `${head}, entries ${offset + 1} to ${end} of ${count}:`,
    ...lines,
    ...(end < entries.length ? [next] : [])
  ].join("\n")
}
