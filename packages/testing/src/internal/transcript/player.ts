/** Plays one recorded connection, as a state machine: the client's messages go in, and what is then due comes out. */
import type { JsonObject } from "#base/json"
import { excerpt } from "#base/text"
import * as Rpc from "effect-mcp-client/jsonrpc/Rpc"
import * as Compare from "./compare.js"
import type { Event } from "./format.js"
import * as Plan from "./plan.js"
import { type Cue, fieldsOf, isRequest, type Line, metaOf, subscriptionId } from "./plan.js"

export const notRecorded = -31404

export type Output = Line["event"]

export interface Player {
  /** What the server did before the client said anything. */
  readonly start: () => ReadonlyArray<Output>
  readonly take: (message: JsonObject) => ReadonlyArray<Output>
}

/** An event with the id and token that its request has this time. */
const addressed = (event: Output, live: JsonObject): Output => {
  if ("failed" in event) return { ...event, failed: typeof live.id === "number" ? live.id : String(live.id) }
  if (!("server" in event)) return event
  const { server } = event
  const part = server.method === undefined ? "result" : "params"
  const changes = {
    ...(server.method === "notifications/progress" && { progressToken: metaOf(live).progressToken }),
    ...(server.method === "notifications/cancelled" && { requestId: live.id }),
    ...(subscriptionId in metaOf(server) && { _meta: { ...metaOf(server), [subscriptionId]: live.id } })
  }
  const body = Object.keys(changes).length > 0 && { [part]: { ...fieldsOf(server[part]), ...changes } }
  return { server: { ...server, ...(server.method === undefined && { id: live.id }), ...body } }
}

const refusal = (live: JsonObject, error: Rpc.ErrorObject): Output => ({
  server: { jsonrpc: "2.0", id: live.id, error }
})

const miss = (live: JsonObject, why: string, differences: ReadonlyArray<Compare.Difference> = []): Output =>
  refusal(live, {
    code: notRecorded,
    message: `not in the transcript: ${why}${Compare.describe(differences)}`,
    data: { differences }
  })

export const make = (events: ReadonlyArray<Event>, ignore: ReadonlyArray<string>): Player => {
  const { cues, lines } = Plan.make(events)
  const ignored = new Set([...Compare.volatile, ...ignore])
  const unplayed = new Set(lines)
  const unheard = new Set(cues)
  /** The message that took each cue's place. */
  const heard = new Map<Cue, JsonObject>()
  const ended = new Set<Cue | undefined>()
  /** The server's requests that are out, and whose answers the rest of the recording waited for. */
  const asked = new Set<Line>()

  const replyTo = (cue: Cue): Line | undefined => lines.find((line) => line.ends && line.owner === cue)
  const differences = (cue: Cue, live: JsonObject) => Compare.differences(cue.message.params, live.params, ignored)
  const isLike = (cue: Cue, live: JsonObject): boolean =>
    cue.message.method === live.method && isRequest(cue.message) === isRequest(live)
  const hear = (cue: Cue, live: JsonObject): void => {
    unheard.delete(cue)
    heard.set(cue, live)
  }

  const isDue = ({ after, at, owner }: Line): boolean =>
    (owner === undefined || heard.has(owner)) &&
    (after.length === 0 || after.some((cue) => heard.has(cue))) &&
    [...asked].every(({ answer }) => answer === undefined || answer.at > at)

  const due = (): Array<Output> => {
    const outputs: Array<Output> = []
    for (const line of unplayed) {
      if (!isDue(line)) continue
      unplayed.delete(line)
      if (line.answer) asked.add(line)
      const live = line.owner && heard.get(line.owner)
      if (line.ends && live && ended.has(line.owner)) continue
      if (line.ends) ended.add(line.owner)
      outputs.push(live ? addressed(line.event, live) : line.event)
    }
    return outputs
  }

  const unmatched = (live: JsonObject): Output => {
    const candidates = cues.filter((cue) => isLike(cue, live)).map((cue) => ({ cue, found: differences(cue, live) }))
    const same = candidates.filter(({ found }) => found.length === 0)
    const last = same.at(-1)
    if (last !== undefined) {
      // How often a client reads depends on its cache and its clock. How often it runs a tool does not.
      const reply = live.method === "tools/call" ? undefined : replyTo(last.cue)
      const times = same.length === 1 ? "once" : `${same.length} times`
      return reply ? addressed(reply.event, live) : miss(live, `this call was recorded only ${times}.`)
    }
    const [nearest] = candidates.toSorted((a, b) => Compare.distance(a.found) - Compare.distance(b.found))
    if (nearest) return miss(live, "the nearest recorded call differs.", nearest.found)
    const methods = new Set(cues.filter((cue) => isRequest(cue.message)).map((cue) => cue.message.method))
    return miss(live, `it has no call of this method, only ${excerpt(JSON.stringify([...methods]), 500)}.`)
  }

  /** An answer that differs fails the calls that were waiting on it, since their results may no longer be true. */
  const onAnswer = (live: JsonObject): ReadonlyArray<Output> => {
    const question = [...asked].find(({ answer }) => answer?.message.id === live.id)
    if (question?.answer === undefined || !("server" in question.event)) return []
    asked.delete(question)
    hear(question.answer, live)
    const { method } = question.event.server
    const body = ({ error, result }: JsonObject) => result ?? { error }
    const found = method === "roots/list" ? [] : Compare.differences(body(question.answer.message), body(live), ignored)
    return (found.length === 0 ? [] : question.after).flatMap((cue) => {
      const call = heard.get(cue)
      if (call === undefined || !isRequest(call) || ended.has(cue)) return []
      ended.add(cue)
      return [miss(call, `the answer to ${JSON.stringify(method)} differs.`, found)]
    })
  }

  /** Whether the server has a handshake. Then the probe is refused at once, however it fared in the recording. */
  const shookHands = cues.some((cue) => {
    const reply = cue.message.method === "initialize" ? replyTo(cue)?.event : undefined
    return reply !== undefined && "server" in reply && reply.server.result !== undefined
  })

  const take: Player["take"] = (live) => {
    if (live.method === undefined) return [...onAnswer(live), ...due()]
    if (live.method === Plan.probe && shookHands) return [refusal(live, Rpc.methodNotFound())]
    for (const cue of unheard) {
      if (!isLike(cue, live) || differences(cue, live).length > 0) continue
      hear(cue, live)
      return due()
    }
    return isRequest(live) ? [unmatched(live)] : []
  }

  return { start: due, take }
}
