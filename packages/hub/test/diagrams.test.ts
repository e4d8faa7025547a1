/** The state diagrams of the docs are drawn from the transitions themselves. A failure prints the one to paste. */
import { expect, it } from "#test/vitest"
import { readFileSync } from "node:fs"
import * as Client from "../../client/src/internal/session/state.js"
import * as Hub from "../src/internal/state.js"

const page = readFileSync(new URL("../../../docs/internals/architecture.md", import.meta.url), "utf8")

/** The tags of a module's `Event`, read from its source so that a new event cannot be left out. */
const eventsOf = (path: string) => {
  const [union] = /^export type Event =.*?\n\n/ms.exec(readFileSync(new URL(path, import.meta.url), "utf8"))
  return Array.from(union.matchAll(/"(\w+)"/g), ([, tag]) => tag)
}

/** Sends each event to each state that can be reached, and draws an arrow wherever the state's tag changes. */
const draw = (starts, events, transition) => {
  const states = new Map<string, unknown>(starts.map((state) => [state._tag, state]))
  const arrows = new Map<string, Array<string>>()
  // A Map's iterator also visits what is added on the way.
  for (const [from, state] of states) {
    for (const event of events) {
      const next = transition(state, event)
      if (!states.has(next._tag)) states.set(next._tag, next)
      const arrow = `${from} --> ${next._tag}`
      if (next._tag !== from) arrows.set(arrow, [...(arrows.get(arrow) ?? []), event._tag])
    }
  }
  const lines = [
    ...starts.map(({ _tag }) => `[*] --> ${_tag}`),
    ...Array.from(arrows, ([arrow, tags]) => `${arrow}: ${tags.join(", ")}`)
  ]
  return ["stateDiagram-v2", ...lines].join("\n  ")
}

const expectUnder = (heading: string, diagram: string) => {
  const section = page.split(/^## /m).find((text) => text.startsWith(`${heading}\n`))
  const [, shown] = /^```mermaid\n(.*?)\n```$/ms.exec(section)
  expect(shown, `The diagram under "${heading}" should be:\n\n${diagram}\n\n`).toBe(diagram)
}

it("the docs show the states of a client", () => {
  const current = { session: Symbol("session") }
  const events = eventsOf("../../client/src/internal/session/state.ts").map((_tag) => ({ _tag, current, ...current }))
  expectUnder("A client's states", draw([Client.connected(current)], events, Client.transition))
})

it("the docs show the states of a hub's server", () => {
  const run = Symbol("run")
  const events = eventsOf("../src/internal/state.ts").map((_tag) => ({ _tag, run }))
  const starts = [Hub.initial(false, true), Hub.initial(false, false), Hub.initial(true, false)]
  expectUnder("A hub's server", draw(starts, events, Hub.transition))
})
