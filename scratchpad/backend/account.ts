/** What is kept for one account. It is all among the user's encrypted values, and so goes when the user is removed. */
import { Data, Effect } from "effect"
import { McpError, type McpInput, type McpSchema } from "effect-mcp-client/v4"
import { McpUsers } from "effect-mcp-client/v4/sql"

/** Something that the user has asked for and cannot have. */
export class Refused extends Data.TaggedError("Refused")<{ readonly message: string; readonly status?: number }> {}

/** An error for a person. What follows a message's first line, and that of `Unauthorized`, is advice for a programmer. */
export const explain = (error: Error): string =>
  error instanceof McpError.Unauthorized
    ? `${error.server} ${error.needsLogin ? "needs you to log in" : "has refused your key or login"}.`
    : error.message.replace(/\n.*/s, "")

export interface Call {
  readonly _tag: "Call"
  readonly id: string
  readonly name: string
  readonly args: McpSchema.JsonObject
  readonly result?: McpSchema.CallToolResult
  readonly hasView?: boolean
}

export type Entry = { readonly _tag: "User" | "Model" | "Notice"; readonly text: string } | Call

export interface Answer {
  readonly isAccepted: boolean
  readonly forms?: Readonly<Record<string, McpSchema.ElicitResult>> | undefined
}

/** What a turn does next. Apart from `Thinking` and `Done`, each is about its first call that has no result. */
export type Phase =
  | { readonly _tag: "Thinking" | "Ready" | "Sending" | "Done" }
  | { readonly _tag: "Waiting"; readonly id: string; readonly answer?: Answer }
  | { readonly _tag: "Running"; readonly paused: McpInput.AnyPaused; readonly progress: string }

/** A message with all that follows from it, or one call that a view has made. */
export interface Turn {
  /** Grows with each change, so that of two replicas only one takes a step. */
  readonly revision: number
  /** The tool whose view has made the call. */
  readonly view?: string | undefined
  readonly entries: ReadonlyArray<Entry>
  readonly phase: Phase
}

export interface Audited {
  readonly id: string
  readonly at: number
  readonly tool: string
  readonly outcome: "sent" | "done" | "failed"
}

interface Stored {
  /** The ids of the last turns, the oldest first. */
  readonly turns: ReadonlyArray<string>
  readonly audit: ReadonlyArray<Audited>
  readonly [turn: `turn/${string}`]: Turn
}

const withUser = (id: string, user: McpUsers.User) => {
  const parse = <K extends keyof Stored>(text: string | undefined): Stored[K] | undefined => text && JSON.parse(text)
  return {
    ...user,
    id,
    read: <K extends keyof Stored>(key: K) => Effect.map(user.values.get(key), parse<K>),
    write: <K extends keyof Stored>(key: K, value: Stored[K]) => user.values.set(key, JSON.stringify(value)),
    /** Atomic across replicas. It does nothing where nothing has been written. */
    change: <K extends keyof Stored>(key: K, f: (value: Stored[K]) => Stored[K]) =>
      Effect.map(
        user.values.modify(key, (text) => JSON.stringify(f(JSON.parse(text)))),
        parse<K>
      )
  }
}

export type Account = ReturnType<typeof withUser>

/** It leaves an account that is there as it is. */
export const create = Effect.fn(function* (id: string) {
  const account = withUser(id, yield* (yield* McpUsers.McpUsers).get(id))
  for (const key of ["audit", "turns"] as const) if (!(yield* account.read(key))) yield* account.write(key, [])
})

export const open = Effect.fn(function* (id: string) {
  const user = yield* (yield* McpUsers.McpUsers).find(id)
  const account = user && withUser(id, user)
  if (account && (yield* account.read("turns"))) return account
  return yield* new Refused({ status: 401, message: "You have no account." })
})
