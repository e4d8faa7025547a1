/**
 * What a command and a session's process say to each other. It is the client's own members that are relayed, and not
 * MCP: the server's era, its cache and its errors are all dealt with once, in the session.
 *
 * Both ends are this program, run by one user, so what the session's client has checked is not checked again.
 */
import { asSent } from "#base/exactJson"
import * as Method from "effect-mcp-client/jsonrpc/Method"
import type { McpClient, Server } from "effect-mcp-client/McpClient"
import { McpError } from "effect-mcp-client/McpError"
import type * as McpSchema from "effect-mcp-client/McpSchema"
import * as Duration from "#effect/Duration"
import * as Schema from "#effect/Schema"
import type { Target } from "../server/target.js"

/** A session outlives an upgrade. Raise this when a message changes, and leave `Inspect` and `Stop` as they are. */
export const version = 3

/** The session's client times each call. Its frames have been through the client's limit, and grow when written anew. */
export const peerOptions = {
  replacer: asSent,
  timeout: Duration.infinity,
  limits: { maxFrameBytes: 256 * 1024 * 1024 }
} as const

// Any value passes, since the other end made it as an `A`.
const trusted = <A>() => Schema.Unknown as unknown as Schema.Codec<A>

/** The members that give an Effect, each with the number of arguments that come before its options. */
export const calls = {
  listTools: 0,
  listResources: 0,
  listResourceTemplates: 0,
  listPrompts: 0,
  ping: 0,
  readResource: 1,
  complete: 1,
  callTool: 2,
  getPrompt: 2,
  request: 2
} as const

/** The members that give a Stream. */
export type Topic = "watchTools" | "watchPrompts" | "watchResources" | "logs" | "diagnostics" | "stderr"

/** The part of a client that works through a session too. */
export type Client = Pick<
  McpClient,
  "~call" | "name" | "server" | "status" | "watchResource" | keyof typeof calls | Topic
>

const errors = { 1: McpError }

export interface State {
  readonly version: number
  readonly state: "starting" | "running" | "down" | "stopping"
  /** Why it is down. */
  readonly error?: string | undefined
  readonly idleSeconds: number
}

/** Answered at once, and does not count as use. */
export const Inspect = Method.request("inspect", { result: trusted<State>() })

export const Stop = Method.notification("stop")

export interface Attached extends Pick<Target, "name" | "allow" | "deny"> {
  readonly version: number
  readonly server: Server
  /** A digest of what the session was started with. */
  readonly digest: string
  readonly secrets: ReadonlyArray<string>
}

/** Waits for the server to start. From then until the connection ends, the session is not idle. */
export const Attach = Method.request("attach", {
  params: trusted<{ readonly logLevel: McpSchema.LoggingLevel | undefined }>(),
  result: trusted<Attached>(),
  errors
})

export interface Invocation {
  /** Chosen by the command, to find the call again in `Emit` and `Elicit`. */
  readonly id: number
  readonly member: keyof typeof calls
  /** Null stands for one that was left out. */
  readonly args: ReadonlyArray<unknown>
  readonly timeout: number | undefined
  readonly cache: boolean | undefined
}

/** The secrets come again with each result, as a login may have been refreshed. */
export const Call = Method.request("call", {
  params: trusted<Invocation>(),
  result: trusted<{ readonly value: unknown; readonly secrets: ReadonlyArray<string> }>(),
  errors
})

export type Subject = Topic | "status" | { readonly uri: string }

/** Runs for as long as the stream does. */
export const Follow = Method.request("follow", {
  params: trusted<{ readonly id: number; readonly subject: Subject }>(),
  errors
})

/** Items of a stream, or the progress of a call. Waiting for the reply keeps a slow command from filling a buffer. */
export const Emit = Method.request("emit", {
  params: trusted<{ readonly id: number; readonly items: ReadonlyArray<unknown> }>()
})

export const Elicit = Method.request("elicit", {
  params: trusted<{ readonly id: number; readonly params: McpSchema.ElicitParams }>(),
  result: trusted<McpSchema.ElicitResult>()
})

/** A line for the stderr of each command that is attached. */
export const Note = Method.notification("note", { params: trusted<{ readonly text: string }>() })

/** A client's `Status`, whose error has to be an instance again. */
export const Status = Schema.Union([
  Schema.TaggedStruct("Connected", {}),
  Schema.TaggedStruct("Reconnecting", { attempt: Schema.Number, error: McpError }),
  Schema.TaggedStruct("Down", { error: McpError })
])
