/**
 * Turns the order of a recording into causes, so that a replay does not depend on that order.
 *
 * What names a request (a reply, progress, a subscription's notice) follows from that request. Anything else follows
 * from any of the requests that were pending when it came, or else from the client's last message.
 */
import { asObject, type JsonObject } from "#base/json"
import type { Connection, Event, Transcript } from "./format.js"

/** A message of the client's, at its place among the events. */
export interface Cue {
  readonly at: number
  readonly message: JsonObject
  /** The lines that name it, and those that came after it while nothing was pending. */
  readonly causes: Array<Line>
  /** Which of the plan's `unexplained` lines came while it was pending: from the first index, up to the second. */
  readonly pending: [from: number, to: number]
  reply?: Line
}

/** Something that the server's side did. */
export interface Line {
  readonly at: number
  readonly event: Exclude<Event, { readonly client: unknown }>
  /** The request that it names. It waits for that one, and takes on its new id and token. */
  readonly owner: Cue | undefined
  /** How many causes it still waits for: its owner, and either a pending request or the message before it. */
  waits: number
  /** Whether it ends its owner. */
  readonly ends: boolean
  /** For a request of the server's: what the client answered. */
  answer?: Cue
}

export interface Plan {
  readonly cues: ReadonlyArray<Cue>
  readonly lines: ReadonlyArray<Line>
  /** The lines that follow from any of the requests that were pending. */
  readonly unexplained: ReadonlyArray<Line>
}

const subscriptions = new Set<unknown>(["subscriptions/listen", "events/stream"])
const acknowledgements = new Set<unknown>(["notifications/subscriptions/acknowledged", "notifications/events/active"])
export const subscriptionId = "io.modelcontextprotocol/subscriptionId"
export const probe = "server/discover"

export const metaOf = (message: JsonObject): JsonObject => asObject(asObject(message.params ?? message.result)._meta)
export const isRequest = (message: JsonObject): boolean => message.method !== undefined && message.id !== undefined

/** Some servers send a number back as a string. */
const keyOf = (id: unknown): unknown => (typeof id === "number" ? String(id) : id)

/** The server's message, or what stands for a reply that did not get through. */
const messageOf = (event: Line["event"]): JsonObject | undefined => {
  if ("server" in event) return event.server
  if ("failed" in event) return { id: event.failed }
  const id = "fault" in event && event.fault._tag === "TooLarge" ? event.fault.replyTo : undefined
  return typeof id === "number" ? { id } : undefined
}

export const make = (events: ReadonlyArray<Event>): Plan => {
  const cues: Array<Cue> = []
  const lines: Array<Line> = []
  const unexplained: Array<Line> = []
  const requests = new Map<unknown, Cue>()
  const tokens = new Map<unknown, Cue>()
  const questions = new Map<unknown, Line>()
  const pending = new Set<Cue>()
  const abandoned = new Set<Cue | undefined>()

  const settle = (cue: Cue): boolean => {
    if (pending.has(cue)) cue.pending[1] = unexplained.length
    return pending.delete(cue)
  }

  const onClient = (cue: Cue): void => {
    const { id, method, params } = cue.message
    if (method === "notifications/cancelled") {
      const request = requests.get(keyOf(asObject(params).requestId))
      if (request && settle(request)) abandoned.add(request)
      return
    }
    cues.push(cue)
    const question = method === undefined && questions.get(keyOf(id))
    if (question) question.answer = cue
    if (!isRequest(cue.message)) return
    requests.set(keyOf(id), cue)
    if (metaOf(cue.message).progressToken !== undefined) tokens.set(metaOf(cue.message).progressToken, cue)
    // These can stay pending for ever, and explain nothing that does not name them.
    if (method !== probe && !subscriptions.has(method)) pending.add(cue)
  }

  const ownerOf = (message: JsonObject): Cue | undefined => {
    const { progressToken, requestId } = asObject(message.params)
    if (message.method === undefined) return requests.get(keyOf(message.id))
    if (message.method === "notifications/progress") return tokens.get(progressToken)
    const endsListen = message.method === "notifications/cancelled" && !questions.has(keyOf(requestId))
    return requests.get(keyOf(endsListen ? requestId : metaOf(message)[subscriptionId]))
  }

  events.forEach((event, at) => {
    if ("client" in event) return onClient({ at, message: event.client, causes: [], pending: [unexplained.length, 0] })
    const message = messageOf(event)
    const owner = message && ownerOf(message)
    const isReply = message !== undefined && message.method === undefined
    // A late reply was not seen then, and a stray one could now hit a call that it was never meant for.
    if (abandoned.has(owner) || (isReply && owner === undefined && (message.id ?? null) !== null)) return
    const isAtOnce =
      acknowledgements.has(message?.method) || (owner !== undefined && !subscriptions.has(owner.message.method))
    const follows = !isAtOnce && cues.length > 0
    const line: Line = { at, event, owner, waits: Number(owner !== undefined) + Number(follows), ends: isReply }
    lines.push(line)
    owner?.causes.push(line)
    if (follows) (pending.size > 0 ? unexplained : cues.at(-1)?.causes)?.push(line)
    if (owner && isReply) {
      owner.reply ??= line
      settle(owner)
    }
    if (message && isRequest(message)) questions.set(keyOf(message.id), line)
  })
  pending.forEach(settle)
  return { cues, lines, unexplained }
}

const diedOfProbe = ({ events }: Connection): boolean =>
  events.some((event) => "closed" in event) &&
  events.some((event) => "client" in event) &&
  events.every((event) => ("client" in event ? event.client.method === probe : !("server" in event)))

/** The connections worth replaying. One that the era probe ended is left out: the next says all that matters. */
export const connectionsOf = ({ connections }: Transcript): Transcript["connections"] =>
  connections.filter((it, index) => "refused" in it || index === connections.length - 1 || !diedOfProbe(it))
