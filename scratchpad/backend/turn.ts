/**
 * Takes a turn as far as it goes without its user. Each step is stored before the next begins, so this can be run again
 * after a crash, on any replica. A call that was being sent then is not sent again: its user is told.
 */
import { Effect, Fiber, Option } from "effect"
import { McpApps, McpInput, type McpSchema, McpToolSource } from "effect-mcp-client/v4"
import { McpToolkit } from "effect-mcp-client/v4/ai"
import { LanguageModel, type Prompt } from "effect/ai"
import { type Account, type Call, type Entry, explain, type Phase, type Turn } from "./account.js"
import { sourceOf } from "./tools.js"

const maxEntries = 40
const maxResultLength = 100_000
const turnsInPrompt = 10

const failure = (text: string): McpSchema.CallToolResult => ({ isError: true, content: [{ type: "text", text }] })

const isOpen = (entry: Entry): entry is Call => entry._tag === "Call" && entry.result === undefined

const textOf = ({ content, structuredContent }: McpSchema.CallToolResult): string => {
  const texts = content.map((part) => {
    const shown = part.type === "resource" ? part.resource : part
    return "text" in shown ? shown.text : `[${part.type}${"uri" in shown ? ` ${shown.uri}` : ""}]`
  })
  const hasText = content.some(({ type }) => type === "text")
  return [...texts, ...(hasText || structuredContent === undefined ? [] : [JSON.stringify(structuredContent)])].join(
    "\n"
  )
}

const messagesOf = (entry: Entry): Array<Prompt.MessageEncoded> => {
  if (entry._tag === "Notice") return []
  if (entry._tag !== "Call") return [{ role: entry._tag === "User" ? "user" : "assistant", content: entry.text }]
  const { args: params, id, name, result = failure("The call has no result yet.") } = entry
  const text = textOf(result)
  return [
    { role: "assistant", content: [{ type: "tool-call", id, name, params }] },
    { role: "tool", content: [{ type: "tool-result", id, name, result: text, isFailure: result.isError === true }] }
  ]
}

/** The model only names its calls. They are made in steps of their own. */
const think = Effect.fn(function* (account: Account, id: string, turn: Turn) {
  const ids = (yield* account.read("turns")) ?? []
  const earlier = yield* Effect.forEach(ids.slice(0, ids.indexOf(id)).slice(-turnsInPrompt), (one) =>
    account.read(`turn/${one}`)
  )
  const prompt = [...earlier, turn].flatMap((one) => (one?.view ? [] : (one?.entries ?? []))).flatMap(messagesOf)
  const toolkit = yield* McpToolkit.make(yield* sourceOf(account, id))
  const { text, toolCalls } = yield* LanguageModel.generateText({ prompt, toolkit, disableToolCallResolution: true })
  const calls = toolCalls.map(({ name, params }): Entry => ({
    _tag: "Call",
    id: crypto.randomUUID(),
    name,
    args: Object(params)
  }))
  return text === "" ? calls : [{ _tag: "Model", text } as const, ...calls]
})

const phaseAfter = (entries: ReadonlyArray<Entry>, view: string | undefined): Phase => {
  if (entries.some(isOpen)) return { _tag: "Ready" }
  return {
    _tag: view === undefined && entries.at(-1)?._tag === "Call" && entries.length < maxEntries ? "Thinking" : "Done"
  }
}

const withEntries = (turn: Turn, entries: ReadonlyArray<Entry>): Turn => ({
  ...turn,
  entries,
  phase: phaseAfter(entries, turn.view)
})

const finished = (turn: Turn, call: Call, given: McpSchema.CallToolResult, hasView = false): Turn => {
  const text = `${textOf(given).slice(0, maxResultLength)}\n[The whole result is too long to keep.]`
  const shortened: McpSchema.CallToolResult = { isError: given.isError, content: [{ type: "text", text }] }
  const result = JSON.stringify(given).length > maxResultLength ? shortened : given
  return withEntries(
    turn,
    turn.entries.map((entry) => (entry === call ? { ...call, result, hasView } : entry))
  )
}

/** One step of a call, up to its result or to what it has to wait for. */
const send = Effect.fn(function* (account: Account, turn: Turn, call: Call) {
  const { phase } = turn
  const paused =
    phase._tag === "Waiting" ? yield* account.take(phase.id) : phase._tag === "Running" ? phase.paused : undefined
  const answer = phase._tag === "Waiting" ? phase.answer : undefined
  if (paused?.approval && !answer?.isAccepted) return finished(turn, call, failure("The user has refused this call."))
  const source = yield* sourceOf(account, call.id, turn.view)
  const declined = Object.fromEntries(
    Object.keys(paused?.forms ?? {}).map((key) => [key, { action: "decline" } as const])
  )
  const step = yield* paused === undefined
    ? McpInput.start(source, call.name, call.args, { waitForTask: false })
    : paused.approval
      ? McpInput.approve(source, paused)
      : McpInput.resume(source, paused, answer?.isAccepted ? answer.forms : declined)
  if (step._tag === "Done") {
    const prepared = yield* Effect.option(McpToolSource.prepare(source, call.name))
    const hasView = Option.exists(prepared, ({ tool }) => McpApps.uriOf(tool) !== undefined)
    return finished(turn, call, step.result, hasView && !step.result.isError)
  }
  const next: Phase =
    step._tag === "Running"
      ? { _tag: "Running", paused: step.paused, progress: step.task.statusMessage ?? "Working" }
      : { _tag: "Waiting", id: yield* account.keep(step.paused) }
  return { ...turn, phase: next }
})

/** Gives the id of the call that then waits for the user, or nothing once the turn is over. */
export const advance = Effect.fn(function* (account: Account, id: string) {
  const key = `turn/${id}` as const
  /** Says whether it was this replica that took the step. */
  const store = (from: number, next: Turn) => {
    let isOurs = false
    const change = account.change(key, (now) => {
      isOurs = now.revision === from
      return isOurs ? { ...next, revision: from + 1 } : now
    })
    return Effect.map(change, (now) => isOurs && now !== undefined)
  }
  const attempt = (turn: Turn, call: Call) =>
    Effect.catch(send(account, turn, call), (error) => Effect.succeed(finished(turn, call, failure(explain(error)))))

  while (true) {
    const turn = yield* account.read(key)
    if (turn === undefined || turn.phase._tag === "Done") return undefined
    const { entries, phase, revision } = turn
    const call = entries.find(isOpen)
    if (phase._tag === "Waiting" && phase.answer === undefined) return phase.id
    if (call === undefined) {
      const more = yield* Effect.catch(think(account, id, turn), ({ message }) =>
        Effect.succeed([{ _tag: "Notice", text: message } as const])
      )
      yield* store(
        revision,
        more.length > 0 ? withEntries(turn, [...entries, ...more]) : { ...turn, phase: { _tag: "Done" } }
      )
    } else if (phase._tag === "Sending") {
      yield* store(
        revision,
        finished(turn, call, failure("The call was cut off, so it may or may not have run. It was not repeated."))
      )
    } else if (phase._tag === "Running") {
      yield* store(revision, yield* Effect.delay(attempt(turn, call), "1 second"))
    } else {
      const once = Effect.gen(function* () {
        if (!(yield* store(revision, { ...turn, phase: { _tag: "Sending" } }))) return
        const next = yield* attempt(turn, call)
        // The turn may have left the page meanwhile, and then nobody could answer.
        if (!(yield* store(revision + 1, next)) && next.phase._tag === "Waiting") yield* account.take(next.phase.id)
      })
      // A replica that is shutting down first finishes the call, within the call's own time limit.
      yield* Effect.uninterruptible(Effect.flatMap(Effect.forkDetach(once), Fiber.join))
    }
  }
})
