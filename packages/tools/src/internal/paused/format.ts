/** The stored form of a call that waits, and the steps that give it. */
import * as Schema from "#effect/Schema"
import { asRead, isLargeInteger } from "#base/exactJson"
import { asObject, maxDepth } from "#base/json"
import { decoder } from "#protocol/decode"
import { JsonObject as JsonObjectSchema } from "#protocol/schema/common"
import { CallToolResult, ElicitParams, type JsonObject, type Task, Tool } from "effect-mcp-client/McpSchema"

/**
 * A call that waits for approval, for a form or for a task. It is plain JSON. It holds the call's arguments, the server's
 * state and what has been approved, so it is for the host to keep, and not for a page.
 */
export interface AnyPaused {
  /** The version of this stored form. */
  readonly version: 1 | 2
  /** The name of the tool's server. */
  readonly server: string
  /** The server's own name for the tool. */
  readonly tool: string
  /** The arguments of the call. */
  readonly args: JsonObject
  /** What to ask, by the key that each answer goes under. It is empty unless the call waits for a form. */
  readonly forms: { readonly [key: string]: ElicitParams }
  /** The answers that are ready for the other requests of this round. */
  readonly responses: JsonObject
  /** The server's own state, which is sent back as it is. */
  readonly requestState?: string | undefined
  /** The call that waits for approval: its `id`, and the definition of its tool. */
  readonly approval?: { readonly id: string; readonly tool: Tool } | undefined
  /** The ids of the calls that have been approved. */
  readonly approved?: ReadonlyArray<string> | undefined
  /** The task that the call has become, and the keys of its requests that have been answered. */
  readonly task?: { readonly taskId: string; readonly answered: ReadonlyArray<string> } | undefined
  /** The call as the source was given it, with the server and the `id` that it was prepared with. */
  readonly via?:
    | {
        readonly name: string
        readonly args: JsonObject
        readonly server?: string | undefined
        readonly id?: string | undefined
      }
    | undefined
  /** JSON Pointers to the digits in `via.args` that were given as a `bigint`, and so go on as numbers. */
  readonly bigints?: ReadonlyArray<string> | undefined
  /** The name of the client that has sent the call, if one has. Only a client of that name can go on with it. */
  readonly client?: string | undefined
  /** A digest of the address and the login that the call was made to and under. It goes on with no others. */
  readonly owner?: string | undefined
  /** A digest of what the server was sent, which is what the call goes on with. */
  readonly sent?: string | undefined
  /** How many samples the server has had for the call. */
  readonly samples?: number | undefined
  /** The results that a hook had got of its earlier runs, by what was sent. Those runs are not sent again. */
  readonly earlier?: ReadonlyArray<{ readonly sent: string; readonly result: CallToolResult }> | undefined
  /** The option of `start`. It is absent in a call that can wait only for a form. */
  readonly waitForTask?: boolean | undefined
}

/** A call on a client that waits for a form. */
export interface Paused extends AnyPaused {
  /** Never present. */
  readonly waitForTask?: undefined
}

/** What a call on a client gives: its result, or the call paused at a form. */
export type Step =
  | { readonly _tag: "Done"; readonly result: CallToolResult }
  | { readonly _tag: "InputRequired"; readonly paused: Paused }

/** What a call on any source gives: its result, or the call paused at a form, before approval or in a task. */
export type AnyStep =
  | { readonly _tag: "Done"; readonly result: CallToolResult }
  | { readonly _tag: "InputRequired"; readonly paused: AnyPaused }
  | {
      readonly _tag: "ApprovalRequired"
      readonly paused: AnyPaused & { readonly approval: NonNullable<AnyPaused["approval"]> }
    }
  | { readonly _tag: "Running"; readonly paused: AnyPaused; readonly task: Task }

const Strings = Schema.Array(Schema.String)
const OptionalString = Schema.optional(Schema.String)

export const decodePaused = decoder<AnyPaused>(
  Schema.Struct({
    version: Schema.Literals([1, 2]),
    server: Schema.String,
    tool: Schema.String,
    args: JsonObjectSchema,
    forms: Schema.Record(Schema.String, ElicitParams),
    responses: JsonObjectSchema,
    requestState: OptionalString,
    approval: Schema.optional(Schema.Struct({ id: Schema.String, tool: Tool })),
    approved: Schema.optional(Strings),
    task: Schema.optional(Schema.Struct({ taskId: Schema.String, answered: Strings })),
    via: Schema.optional(
      Schema.Struct({ name: Schema.String, args: JsonObjectSchema, server: OptionalString, id: OptionalString })
    ),
    bigints: Schema.optional(Strings),
    client: OptionalString,
    owner: OptionalString,
    sent: OptionalString,
    samples: Schema.optional(Schema.Number),
    earlier: Schema.optional(Schema.Array(Schema.Struct({ sent: Schema.String, result: CallToolResult }))),
    waitForTask: Schema.optional(Schema.Boolean)
  })
)

/** A call as it goes on: what was stored, with the answers to its forms among the `responses`. */
export interface State extends Omit<
  AnyPaused,
  "approval" | "args" | "bigints" | "forms" | "server" | "tool" | "version"
> {
  readonly via: NonNullable<AnyPaused["via"]>
}

const mapLeaves = (
  value: unknown,
  f: (leaf: unknown, pointer: string) => unknown,
  at = "",
  depth = maxDepth
): unknown => {
  if (typeof value !== "object" || value === null || depth === 0) return f(value, at)
  const members = Object.entries(value).map(([key, member]) => {
    const pointer = `${at}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`
    return [key, mapLeaves(member, f, pointer, depth - 1)] as const
  })
  return Array.isArray(value) ? members.map(([, item]) => item) : Object.fromEntries(members)
}

/** A step whose paused call is plain JSON. It throws on a cycle. */
export const storedOf = <S extends { readonly paused: AnyPaused }>(step: S): S => {
  const stored: AnyPaused = JSON.parse(JSON.stringify(step.paused, asRead))
  const bigints: Array<string> = []
  mapLeaves(step.paused.via?.args, (leaf, pointer) => typeof leaf === "bigint" && bigints.push(pointer))
  return { ...step, paused: bigints.length > 0 ? { ...stored, bigints } : stored }
}

/** Version 1 was made on a client, and waits for a form. */
export const stateOf = (paused: AnyPaused): State => {
  const { approval: _, args, bigints, forms: __, server, tool, version, via = { name: tool, args }, ...rest } = paused
  const pointers = new Set(bigints)
  const given = mapLeaves(via.args, (leaf, at) => (pointers.has(at) && isLargeInteger(leaf) ? BigInt(leaf) : leaf))
  return { ...rest, via: { ...via, args: asObject(given) }, client: version === 1 ? server : rest.client }
}
