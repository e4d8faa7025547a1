/**
 * JSON-RPC 2.0 messages as plain data: builders, guards, and a codec that does no I/O.
 *
 * Reading never throws. Every input is a message, noise, or malformed with a reason in words.
 *
 * | Profile | Used by | Params | Ids of requests | Input that is not JSON-RPC |
 * | --- | --- | --- | --- | --- |
 * | `Rpc.mcp` | `McpClient` | By name | Strings and safe integers | Is skipped |
 * | `Rpc.tolerant` | `Peer` | By name or position | Also null and fractions | Is skipped |
 * | `Rpc.standard` | `RpcServer` | By name or position | Also null and fractions | Gets an error reply |
 *
 * The first two profiles read `"params": null` as no params. The library's own ids are integers, and a reply may return
 * one as a string of digits.
 *
 * An integer that JavaScript would give other digits is read as a string of them, also in an id, and a `bigint` is
 * written as a number. Under a `Peer` with no `replacer`, params that JSON would change fail with `InvalidPayload`.
 */
import { isChanged, isLargeInteger, parseExact, stringifyExact } from "#base/exactJson"
import { isObject, type JsonObject } from "#base/json"

/** A request's id. Only the `standard` profile accepts null and fractions. */
export type Id = string | number | null

/** Params by name or by position. */
export type Params = { readonly [name: string]: unknown } | ReadonlyArray<unknown>

/** A call that expects a reply with the same id. */
export interface Request {
  readonly jsonrpc: "2.0"
  readonly id: Id
  readonly method: string
  readonly params?: Params | undefined
}

/** A call that is never answered. */
export interface Notification {
  readonly jsonrpc: "2.0"
  readonly method: string
  readonly params?: Params | undefined
}

/** The reply to a request that succeeded. */
export interface Result {
  readonly jsonrpc: "2.0"
  readonly id: Id
  readonly result: unknown
}

/** The reply to a request that failed. The id is null where the request could not be read. */
export interface ErrorReply {
  readonly jsonrpc: "2.0"
  readonly id: Id
  readonly error: ErrorObject
}

/** The `error` member of a reply. */
export interface ErrorObject {
  readonly code: number
  readonly message: string
  readonly data?: unknown
}

/** Anything that can be sent, alone or in a batch. */
export type Message = Request | Notification | Result | ErrorReply

/** Builds a request. Absent params stay off the wire. */
export const request = (id: Id, method: string, params?: Params): Request =>
  params === undefined ? { jsonrpc: "2.0", id, method } : { jsonrpc: "2.0", id, method, params }

/** Builds a notification. Absent params stay off the wire. */
export const notification = (method: string, params?: Params): Notification =>
  params === undefined ? { jsonrpc: "2.0", method } : { jsonrpc: "2.0", method, params }

/** Builds a successful reply. `undefined` becomes null, since a reply must have a result. */
export const result = (id: Id, value: unknown): Result => ({ jsonrpc: "2.0", id, result: value ?? null })

/** Builds an error reply, from one of the helpers below or with a code of the application's own. */
export const error = (id: Id, error: ErrorObject): ErrorReply => ({ jsonrpc: "2.0", id, error })

/** The five standard error codes. An application's own lie outside -32768 to -32000. */
export const ErrorCode: {
  readonly ParseError: -32700
  readonly InvalidRequest: -32600
  readonly MethodNotFound: -32601
  readonly InvalidParams: -32602
  readonly InternalError: -32603
} = { ParseError: -32700, InvalidRequest: -32600, MethodNotFound: -32601, InvalidParams: -32602, InternalError: -32603 }

type ErrorHelper = (message?: string, data?: unknown) => ErrorObject

const helper =
  (code: number, standardMessage: string): ErrorHelper =>
  (message = standardMessage, data) =>
    data === undefined ? { code, message } : { code, message, data }

/**
 * -32700: the frame is not JSON.
 * @function
 */
export const parseError: ErrorHelper = helper(ErrorCode.ParseError, "Parse error")
/**
 * -32600: the JSON is not a request.
 * @function
 */
export const invalidRequest: ErrorHelper = helper(ErrorCode.InvalidRequest, "Invalid Request")
/**
 * -32601: no handler has this method.
 * @function
 */
export const methodNotFound: ErrorHelper = helper(ErrorCode.MethodNotFound, "Method not found")
/**
 * -32602: the params do not fit the method.
 * @function
 */
export const invalidParams: ErrorHelper = helper(ErrorCode.InvalidParams, "Invalid params")
/**
 * -32603: the handler broke.
 * @function
 */
export const internalError: ErrorHelper = helper(ErrorCode.InternalError, "Internal error")

/** The rules for reading the other side. */
export interface Profile {
  /** Whether params may be an array. */
  readonly positionalParams: boolean
  /** Whether a request's id may be null or any finite number, besides a string or a safe integer. */
  readonly looseIds: boolean
  /**
   * What becomes of input that is not JSON-RPC. With `skip` it is noise. With `answer` it is malformed, and whatever
   * is malformed and not a reply gets an error reply.
   */
  readonly badInput: "skip" | "answer"
}

/** For reading a process that may print anything: params by name, strict ids, and noise skipped. */
export const mcp: Profile = { positionalParams: false, looseIds: false, badInput: "skip" }

/** Accepts all of JSON-RPC 2.0, and skips noise. */
export const tolerant: Profile = { positionalParams: true, looseIds: true, badInput: "skip" }

/** JSON-RPC 2.0 to the letter, as a server reads its clients. */
export const standard: Profile = { positionalParams: true, looseIds: true, badInput: "answer" }

/** One thing that the other side sent. */
export type Incoming =
  | { readonly _tag: "Request"; readonly id: Id; readonly method: string; readonly params: Params | undefined }
  | { readonly _tag: "Notification"; readonly method: string; readonly params: Params | undefined }
  | { readonly _tag: "Result"; readonly id: number; readonly result: unknown }
  | { readonly _tag: "Error"; readonly id: number; readonly error: ErrorObject }
  /** A well-formed error that names no request. */
  | { readonly _tag: "Uncorrelated"; readonly error: ErrorObject }
  | Malformed
  | { readonly _tag: "Noise" }

/** Input that breaks the rules. */
export interface Malformed {
  readonly _tag: "Malformed"
  readonly reason: string
  /** For a reply: the id of our call that it was meant for, if that much can be read. */
  readonly replyTo?: number | undefined
  /** For anything else: the error reply that JSON-RPC prescribes. */
  readonly answer?: ErrorReply | undefined
}

/** What a frame holds: one thing, or a batch classified member by member. */
export type Parsed = Incoming | { readonly _tag: "Batch"; readonly members: ReadonlyArray<Incoming> }

const noise: Incoming = { _tag: "Noise" }

const badRequest = (reason: string, id: Id = null): Malformed => ({
  _tag: "Malformed",
  reason,
  answer: error(id, invalidRequest(undefined, reason))
})

const badReply = (reason: string, replyTo: number | undefined): Malformed => ({ _tag: "Malformed", reason, replyTo })

const isRequestId = (id: unknown, profile: Profile): id is Id =>
  typeof id === "string" || Number.isSafeInteger(id) || (profile.looseIds && (id === null || Number.isFinite(id)))

/** Our ids are integers, which some servers send back as strings. */
const ownId = (id: unknown): number | undefined => {
  const number = typeof id === "string" && /^(0|-?[1-9]\d*)$/.test(id) ? Number(id) : id
  return typeof number === "number" && Number.isSafeInteger(number) ? number : undefined
}

const isErrorObject = (value: unknown): value is ErrorObject =>
  isObject(value) && Number.isInteger(value.code) && typeof value.message === "string"

const isParams = (params: unknown, profile: Profile): params is Params =>
  isObject(params) || (profile.positionalParams && Array.isArray(params))

const wrongVersion = '"jsonrpc" must be "2.0"'

const classifyCall = (value: JsonObject, profile: Profile): Incoming => {
  const { id, method } = value
  // A peer that skips noise is also forgiven `params: null`, which many encoders write for none.
  const params = profile.badInput === "skip" ? (value.params ?? undefined) : value.params
  if (id !== undefined && !isRequestId(id, profile)) {
    return badRequest(`"id" must be a string or ${profile.looseIds ? "a number or null" : "a safe integer"}`)
  }
  if (value.jsonrpc !== "2.0") return badRequest(wrongVersion, id)
  if (typeof method !== "string") return badRequest('"method" must be a string', id)
  if (value.result !== undefined || value.error !== undefined) {
    return badRequest('"method" cannot stand beside "result" or "error"', id)
  }
  if (params !== undefined && !isParams(params, profile)) {
    return badRequest(`"params" must be an object${profile.positionalParams ? " or an array" : ""}`, id)
  }
  return id === undefined ? { _tag: "Notification", method, params } : { _tag: "Request", id, method, params }
}

const classifyReply = (value: JsonObject, profile: Profile): Incoming => {
  // A peer that skips noise is also forgiven a null for the member that does not apply, as JSON-RPC 1.0 had it.
  const isLenient = profile.badInput === "skip"
  const error = isLenient && value.error === null && value.result !== undefined ? undefined : value.error
  const result = isLenient && value.result === null && error !== undefined ? undefined : value.result
  const id = ownId(value.id)
  if (error === undefined && result === undefined) {
    // This is as much a request without a method, so both readings are kept.
    const reason = 'a message needs "method", "result" or "error"'
    return { ...badRequest(reason, isRequestId(value.id, profile) ? value.id : null), replyTo: id }
  }
  if (value.jsonrpc !== "2.0") return badReply(wrongVersion, id)
  if (error !== undefined && result !== undefined) return badReply('a reply cannot have both "result" and "error"', id)
  if (error !== undefined && !isErrorObject(error)) {
    return badReply('"error" needs an integer "code" and a string "message"', id)
  }
  if (id !== undefined) return error === undefined ? { _tag: "Result", id, result } : { _tag: "Error", id, error }
  if (error !== undefined && (value.id ?? null) === null) return { _tag: "Uncorrelated", error }
  return badReply('the "id" of a reply must be a safe integer, or one in decimal digits', undefined)
}

const claimsJsonRpc = (value: unknown): boolean => isObject(value) && Object.hasOwn(value, "jsonrpc")

const classifyMember = (value: unknown, profile: Profile): Incoming => {
  if (profile.badInput === "skip" && !claimsJsonRpc(value)) return noise
  if (!isObject(value)) return badRequest("a message must be an object")
  return value.method === undefined ? classifyReply(value, profile) : classifyCall(value, profile)
}

/** A frame of `[1,1,1,...]` would otherwise take a hundred times its size to classify and to answer. */
const maxBatchSize = 10_000

/** Says what a JSON value is. The default profile is `mcp`. A batch of over 10,000 members is malformed as a whole. */
export const classify = (value: unknown, profile: Profile = mcp): Parsed => {
  if (!Array.isArray(value)) return classifyMember(value, profile)
  if (profile.badInput === "skip" && !value.some(claimsJsonRpc)) return noise
  if (value.length === 0) return badRequest("a batch cannot be empty")
  if (value.length > maxBatchSize) return badRequest(`a batch may have ${maxBatchSize} members at most`)
  return { _tag: "Batch", members: value.map((member) => classifyMember(member, profile)) }
}

/** A hook of `JSON.parse` or `JSON.stringify`, called for each value. */
export type JsonHook = (key: string, value: unknown) => unknown

/**
 * Says what the text of a frame is. An integer beyond 2^53 becomes a string of its digits: with `mcp` each one, and
 * otherwise one that would change. The default profile is `mcp`.
 */
export const parse = (text: string, profile: Profile = mcp, reviver?: JsonHook): Parsed => {
  let value: unknown
  try {
    value = parseExact(text, reviver, profile === mcp ? isLargeInteger : isChanged)
  } catch {
    if (profile.badInput === "skip") return noise
    return { _tag: "Malformed", reason: "the frame is not JSON", answer: error(null, parseError()) }
  }
  return classify(value, profile)
}

/**
 * Writes a message or a batch as one line of JSON. U+2028 and U+2029 are escaped, because some readers split lines
 * there. A `bigint` is written as a number. Throws on a cycle.
 */
export const encode = (message: Message | ReadonlyArray<Message>, replacer?: JsonHook): string => {
  const text = stringifyExact(message, replacer)
  if (!text.includes("\u2028") && !text.includes("\u2029")) return text
  return text.replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029")
}

const tagOf = (value: unknown): Parsed["_tag"] => classifyMember(value, standard)._tag

const isReply = (value: unknown): value is JsonObject =>
  isObject(value) && value.jsonrpc === "2.0" && value.method === undefined && isRequestId(value.id, standard)

/** Whether a value is a well-formed request of plain JSON-RPC 2.0. */
export const isRequest = (value: unknown): value is Request => tagOf(value) === "Request"

/** Whether a value is a well-formed notification of plain JSON-RPC 2.0. */
export const isNotification = (value: unknown): value is Notification => tagOf(value) === "Notification"

/** Whether a value is a well-formed successful reply, whoever chose its id. */
export const isResult = (value: unknown): value is Result =>
  isReply(value) && value.result !== undefined && value.error === undefined

/** Whether a value is a well-formed error reply, whoever chose its id. */
export const isError = (value: unknown): value is ErrorReply =>
  isReply(value) && value.result === undefined && isErrorObject(value.error)
