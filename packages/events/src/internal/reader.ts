/** Reads what a server sends as events of one type: the envelope, and then the payload against its schema. */
import * as Effect from "#effect/Effect"
import * as Result from "#effect/Result"
import type * as Schema from "#effect/Schema"
import { decodeResult } from "#major/schemaParser"
import { describeIssue, fromParseIssue, type Issue } from "#base/issue"
import { asObject, isObject, isTooDeep } from "#base/json"
import { quote } from "#base/text"
import { compile, type Validator } from "#jsonschema/compile"
import type { McpClient } from "effect-mcp-client/McpClient"
import type { McpError } from "effect-mcp-client/McpError"
import { type Event, type EventType, extensionOf, find, type UnknownEventType } from "./protocol.js"

export type Read<A> = Omit<Event<A>, "cursor">

export interface Reader<A> {
  readonly type: () => EventType
  /** Gives nothing in the place of an event that is bad, and reports it. */
  readonly read: (
    events: ReadonlyArray<unknown>
  ) => Effect.Effect<ReadonlyArray<Read<A> | undefined>, McpError | UnknownEventType>
}

const maxIdLength = 1024

const fault = (field: string, reason: string) => Result.fail<Issue>({ path: [field], reason })

export const make = <A, I>(
  client: McpClient,
  name: string,
  payload: Schema.Codec<A, I> | undefined
): Effect.Effect<Reader<A>, McpError | UnknownEventType> =>
  Effect.gen(function* () {
    const { report } = extensionOf(client)
    const load = Effect.gen(function* () {
      const type = yield* find(client, name)
      const compiled = payload || !type.payloadSchema ? undefined : yield* compile(type.payloadSchema)
      if (compiled && Result.isFailure(compiled))
        yield* report({ _tag: "UnusableSchema", message: `the events of ${quote(name)}: ${compiled.failure}` })
      const validator: Validator | undefined = compiled && Result.getOrUndefined(compiled)
      return { type, validator }
    })
    let known = yield* load

    const dataOf = (data: unknown): Result.Result<A, Issue> => {
      if (payload && isTooDeep(data)) return Result.fail({ path: [], reason: "nests too deeply" })
      if (payload) return Result.mapError(decodeResult(payload, data), fromParseIssue)
      if (!isObject(data)) return Result.fail({ path: [], reason: "expected an object" })
      const verdict = known.validator?.(data)
      // With no Schema of the caller's, `A` is a JSON object.
      return verdict?._tag === "Invalid" ? Result.fail(verdict) : Result.succeed(data as A)
    }
    const readOne = (event: unknown): Result.Result<Read<A>, Issue> => {
      const { data = {}, eventId, name: own = name, timestamp } = asObject(event)
      const id = typeof eventId === "number" ? String(eventId) : eventId
      if (typeof id !== "string" || id === "" || id.length > maxIdLength)
        return fault("eventId", "expected a short text")
      if (own !== name) return fault("name", "is not that of the subscription")
      if (typeof timestamp !== "string") return fault("timestamp", "expected a string")
      const read = dataOf(data)
      return Result.isSuccess(read)
        ? Result.succeed({ _tag: "Event", eventId: id, name, timestamp, data: read.success })
        : Result.fail({ path: ["data", ...read.failure.path], reason: read.failure.reason })
    }
    const skip = (event: unknown, issue: Issue) => {
      const { eventId } = asObject(event)
      const which = typeof eventId === "string" ? `the event ${quote(eventId)}` : "an event"
      return report({ _tag: "Skipped", message: `skipped ${which} of ${quote(name)}: ${describeIssue(issue)}` })
    }

    return {
      type: () => known.type,
      read: (events) =>
        Effect.gen(function* () {
          let results = events.map(readOne)
          const blames = results.some((one) => Result.isFailure(one) && one.failure.path[0] === "data")
          // A schema may change unannounced, so a payload is blamed only by one that was listed after it came.
          if (blames && !payload) {
            known = yield* load
            results = events.map(readOne)
          }
          for (const [at, result] of results.entries())
            if (Result.isFailure(result)) yield* skip(events[at], result.failure)
          return results.map((result) => Result.getOrUndefined(result))
        })
    }
  })
