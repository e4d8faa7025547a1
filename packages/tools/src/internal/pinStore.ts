/** The pinned definitions of one server in a `KeyValueStore`. This is version 1 of the stored format. */
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import * as Schema from "#effect/Schema"
import { getText, type Store } from "#major/keyValueStore"
import { asObject, childOf, parseJson } from "#base/json"
import { printable } from "#base/text"
import type { Tool } from "effect-mcp-client/McpSchema"

const advice = {
  Damaged: "It was left as it is. Remove it to trust the server's tools as they are now.",
  UnknownVersion: "It was left as it is. Upgrade effect-mcp-client.",
  Unavailable: "Check that it can be read and written."
}

/** The pins could not be read or written, so no tool that depends on them is listed or called. */
export class PinStoreFailed extends Schema.TaggedError<PinStoreFailed>("effect-mcp-client/PinStoreFailed")(
  "PinStoreFailed",
  {
    /** The key of the entry. */
    location: Schema.String,
    reason: Schema.Literals(["Damaged", "UnknownVersion", "Unavailable"]),
    /** The reason in words. */
    description: Schema.String
  }
) {
  override get message(): string {
    return printable(`The pin store ${this.location} ${this.description}. ${advice[this.reason]}`)
  }
}

/** Definitions by the server's own name for each tool. */
export type Pins = ReadonlyMap<string, Tool>

const version = 1

const storeTimeout = "10 seconds"

const inTime = <A>(location: string, step: Effect.Effect<A, { readonly message: string }>) => {
  const unavailable = (description: string) => new PinStoreFailed({ location, reason: "Unavailable", description })
  return Effect.timeoutOrElse(
    Effect.interruptible(Effect.mapError(step, ({ message }) => unavailable(`is unavailable: ${message}`))),
    { duration: storeTimeout, orElse: () => unavailable(`did not answer within ${storeTimeout}`) }
  )
}

const isDefinition = (value: unknown): value is Tool => typeof childOf(value, "name") === "string"

const parse = (location: string, text: string): Result.Result<Pins, PinStoreFailed> => {
  const { tools, version: found } = asObject(parseJson(text))
  if (typeof found === "number" && found !== version) {
    const description = `has version ${found}, and this program reads version ${version}`
    return Result.fail(new PinStoreFailed({ location, reason: "UnknownVersion", description }))
  }
  return found === version && Array.isArray(tools) && tools.every(isDefinition)
    ? Result.succeed(new Map(tools.map((tool) => [tool.name, tool])))
    : Result.fail(new PinStoreFailed({ location, reason: "Damaged", description: "does not hold pins" }))
}

/** Gives nothing for a server that has not been seen. */
export const read = (store: Store, key: string): Effect.Effect<Pins | undefined, PinStoreFailed> =>
  Effect.flatMap(inTime(key, getText(store, key)), (text) =>
    text === undefined ? Effect.succeed(undefined) : Effect.fromResult(parse(key, text))
  )

export const write = (store: Store, key: string, pins: Pins): Effect.Effect<void, PinStoreFailed> =>
  inTime(key, store.set(key, JSON.stringify({ version, tools: [...pins.values()] })))
