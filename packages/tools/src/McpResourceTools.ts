/**
 * All of a server in front of a model: its tools, and three more with which the model lists and reads resources, follows a
 * link from a result, and loads a skill.
 *
 * ```ts
 * const source = McpToolSource.approve(McpResourceTools.make(hub), ask)
 * ```
 */
import type { McpError } from "effect-mcp-client/McpError"
import type { Tool } from "effect-mcp-client/McpSchema"
import * as Reading from "./internal/resources/core.js"
import { coreOf, type McpToolSource, sourceOf } from "./internal/source.js"

/**
 * `list_resources`, `read_resource` or `load_skill`. It is listed once, and judged with the server that it reads.
 *
 * A hook sees the URI with its variables filled in.
 *
 * - **A hub's `allow` and `deny`** know the tools as `read_resource` and as `files__read_resource`. A server with an
 *   `allow` list can be read only if that list names them. The hub's `approve` sees each read.
 * - **`list_resources`** is one call for each server. A server whose call is refused is left out, with the reason.
 * - **Pins** trust the reading tools with a server's own, when they first see that server. If its tools were pinned
 *   earlier, the reading tools are among the `changes`, once for each server.
 * - **A read can wait for approval.** It cannot pause at a form, so a server's forms go to `onElicit`.
 */
export interface ReadingTool extends Tool {
  /** The server that it reads. Filters, pins and hooks are always given one, and a listing has none. */
  readonly server?: string
  /** Its own name, unless the server has a tool of that name. It is present with `server`. */
  readonly originalName?: string
}

const misplaced =
  "McpResourceTools.make takes a client or a hub, alone or under `filter`, `approve` and `around`. Put pins, search, code mode, `merge` and your own wrappers outside it."

/**
 * A source that also lists `list_resources`, `read_resource` and `load_skill`, each only if some server offers what it
 * reads. A server that filters hide, and content that is marked only for the user, cannot be read through them.
 *
 * It takes a client or a hub, alone or under `filter`, `approve` and `around`, and throws a `TypeError` for any other source.
 *
 * | Tool | Arguments | What the model gets |
 * | --- | --- | --- |
 * | `list_resources` | `query?`, `offset?`, `server?` | Skills, templates and resources, in pages of about 16,000 characters |
 * | `read_resource`  | `uri`, `variables?`, `server?` | The contents of a URI, or of a template with its `variables` filled in |
 * | `load_skill` | `name`, `file?`, `server?` | A skill's instructions and the name of its server, or another of its files |
 *
 * A URI goes to the server whose result linked to it, also if no list has it. Otherwise it goes to the server that
 * lists it, then to one with a template that it fits, and then to the only server that has resources. The source
 * remembers the last 10,000 links of each server, in memory. If several servers may be meant, or none, nothing is read,
 * and an error result asks the model for `server`. That is also so if one server links to a URI that only another
 * lists.
 *
 * Each file of a skill is checked against the skill's current entry, also when `read_resource` asks for it, and one
 * that fails is withheld. A skill's instructions come only through `load_skill`.
 *
 * A resource, template or link whose `annotations.audience` names only the user is not listed, and cannot be read. To
 * know those marks, each read first asks its server for its lists, unless they are cached. A list that fails or takes
 * over five seconds does not stop the read, and its marks are then unknown.
 *
 * A long resource is a long result like any other, so with `McpLargeResults` outside, the model can page through it.
 *
 * If a client's server has a tool of one of the three names, that tool stays, ours is left out, and a warning is
 * logged. In a hub, both are offered, since the server's has a prefix.
 */
export const make = <T extends Tool, E = never, ListE = never, R = never>(
  source: McpToolSource<T, E, ListE, R>
): McpToolSource<T | ReadingTool, E | ListE | McpError, ListE, R> => {
  const { base } = coreOf(source)
  // Pins inside would hold the reading tools back as new, and never show them among their `changes`.
  if (base === undefined || base.guards.some((guard) => guard.changes)) throw new TypeError(misplaced)
  return sourceOf(source.name, Reading.make(base))
}
