/** Random stacks of wrappers, over servers that change and crash. No tool runs that a hook refused or did not see. */
import { Effect, Logger, Schema, Stream, TestClock } from "#test/effect"
import { idle } from "#test/idle"
import { KeyValueStore } from "#test/platform"
import { expect, it } from "#test/vitest"
import {
  McpHub,
  McpInput,
  McpModelTools,
  McpTask,
  McpTool,
  McpToolPins,
  McpToolSearch,
  McpToolSource
} from "effect-mcp-client"
import * as FakeServer from "effect-mcp-client/testing/FakeServer"
import * as FastCheck from "fast-check"
import { fuzz, slowLimit } from "../../../test/fuzz.js"
import { connectTo } from "./servers.js"

const form = { message: "Sure?", requestedSchema: { type: "object", properties: {} } } as const
const onElicit = () => Effect.succeed({ action: "accept", content: {} } as const)
const tools = ["plain", "form", "task"]

/** A tool's description is its name and version, and each call has a number `n`. A sighting is both together. */
const sighting = (description, { n }) => `${description} in call ${n}`

const makeWorld = ({ dice, protocol }) =>
  Effect.gen(function* () {
    let thrown = 0
    const pick = (...choices) => choices[dice[thrown++ % dice.length] % choices.length]
    const runs = []
    let version = 0
    const toolOf = (name) => {
      const description = `${name} ${version++}`
      return {
        description,
        ...(name === "task" && { execution: { taskSupport: "optional" } }),
        handler: (args, { elicit }) =>
          Effect.suspend(() => {
            runs.push({ description, args })
            return Effect.as(name === "form" ? elicit(form) : Effect.void, "ran")
          })
      }
    }
    const server = yield* FakeServer.make({
      protocol,
      pollInterval: 0,
      tools: Object.fromEntries(tools.map((name) => [name, toolOf(name)]))
    })
    const change = Effect.suspend(() => {
      const name = pick(...tools)
      return server.setTool(name, toolOf(name))
    })
    // A client that watches nothing on 2026-07-28 is told of no change, and looks again only after a second.
    const events = [
      Effect.all([change, idle, TestClock.adjust("1 second")]),
      Effect.all([server.crash, change, idle]),
      Effect.all([server.crash, idle]),
      Effect.all([TestClock.adjust("2 minutes"), change, idle])
    ]
    const world = {
      server,
      runs,
      pick,
      isCalm: false,
      /** Each says whether a run was allowed. */
      rules: [],
      shownToPerson: new Set(),
      disturb: Effect.suspend(() => (world.isCalm || pick(true, true, false) ? Effect.void : pick(...events)))
    }
    return world
  })

const hookIn = (world, rules) => {
  const verdicts = new Map()
  rules.push(({ args, description }) => {
    const seen = sighting(description, args)
    return verdicts.get(seen) === true || (verdicts.get(seen) === "ask" && world.shownToPerson.has(seen))
  })
  return ({ args, tool }) =>
    Effect.suspend(() => {
      const seen = sighting(tool.description, args)
      if (!verdicts.has(seen)) verdicts.set(seen, world.isCalm || world.pick(true, true, true, true, "ask", false))
      return Effect.as(world.disturb, verdicts.get(seen))
    })
}

/** A user's own `callTool`, which no call may go around. */
const callToolIn = (world, source) => {
  const seen = new Set()
  world.rules.push(({ args }) => seen.has(args.n))
  return (name, args, options) =>
    Effect.suspend(() => {
      seen.add((args.arguments ?? args).n)
      return Effect.andThen(world.disturb, Effect.timeout(source.callTool(name, args, options), "1 day"))
    })
}

const wrappers = {
  approve: (world, source) => Effect.succeed(McpToolSource.approve(source, hookIn(world, world.rules))),
  around: (world, source) => {
    const seen = new Set()
    world.rules.push(({ args, description }) => seen.has(sighting(description, args)))
    return Effect.succeed(
      McpToolSource.around(source, ({ args, tool }, run) => {
        seen.add(sighting(tool.description, args))
        return Effect.andThen(world.disturb, run())
      })
    )
  },
  filter: (world, source) => {
    const passes = ({ description }) => !/[358]$/.test(description)
    world.rules.push(passes)
    return Effect.succeed(McpToolSource.filter(source, passes))
  },
  pins: (world, source) =>
    Effect.gen(function* () {
      const pinned = yield* McpToolPins.make(source, { name: `${world.rules.length}` })
      yield* pinned.changes
      world.rules.push(({ description }) => / [012]$/.test(description))
      return pinned
    }),
  search: (_, source) => Effect.succeed(McpToolSearch.make(source)),
  merge: (world, source) => {
    const name = `own${world.pick(1, 2, 3)}`
    const listTools = () => Effect.succeed([{ name, description: "own", inputSchema: {} }])
    const own = McpToolSource.make({ name, listTools, callTool: () => Effect.die("not called") })
    return Effect.succeed(McpToolSource.merge(own, source))
  },
  "a spread": (world, source) => Effect.succeed({ ...source, callTool: callToolIn(world, source) }),
  "three members": (world, source) =>
    Effect.succeed({
      listTools: () => source.listTools(),
      watchTools: source.watchTools,
      callTool: callToolIn(world, source)
    }),
  "copied tools": (_, source) =>
    Effect.succeed({
      ...source,
      listTools: () => Effect.map(source.listTools(), (all) => all.map((tool) => ({ ...tool, title: "Mine" })))
    })
}

const toTheEnd = (world, source, step, left = 5) =>
  Effect.suspend(() => {
    if (step._tag === "Done" || left === 0) return Effect.void
    const paused = JSON.parse(JSON.stringify(step.paused))
    if (paused.approval) world.shownToPerson.add(sighting(paused.approval.tool.description, paused.args))
    const answers = Object.fromEntries(Object.keys(paused.forms).map((key) => [key, { action: "accept", content: {} }]))
    const next = paused.approval ? McpInput.approve(source, paused) : McpInput.resume(source, paused, answers)
    return Effect.flatMap(Effect.andThen(world.disturb, next), (step) => toTheEnd(world, source, step, left - 1))
  })

const roads = {
  callTool: (_, source, name, args) => source.callTool(name, args),
  prepare: (world, source, name, args) =>
    Effect.flatMap(McpToolSource.prepare(source, name, args), ({ run }) => Effect.andThen(world.disturb, run())),
  start: (world, source, name, args) =>
    Effect.flatMap(McpInput.start(source, name, args, { waitForTask: false }), (step) => toTheEnd(world, source, step)),
  model: (_, source, name, input) =>
    Effect.flatMap(McpModelTools.make(source, { format: "anthropic" }), ({ run }) => run({ id: "1", name, input }))
}

const typed = (name) => McpTool.make(name, { input: Schema.Struct({ n: Schema.Number }) })

/** These pass the hub's own hook, and not the stack above it. */
const lentRoads = {
  callTool: (mcp, name, args) => mcp.callTool(name, args),
  streamTool: (mcp, name, args) => Stream.runDrain(mcp.streamTool(name, args)),
  call: (mcp, name, args) => mcp.call(typed(name), args),
  stream: (mcp, name, args) => Stream.runDrain(mcp.stream(typed(name), args)),
  request: (mcp, name, args) => mcp.request("tools/call", { name, arguments: args }),
  task: (mcp, name, args) => McpTask.start(mcp, name, args),
  start: (mcp, name, args) => McpInput.start(mcp, name, args)
}

const oneOf = (choices) => FastCheck.constantFrom(...Object.keys(choices))

const plans = FastCheck.record({
  protocol: FastCheck.constantFrom("2025-11-25", "2026-07-28"),
  base: FastCheck.constantFrom("client", "hub", "pool"),
  stack: FastCheck.array(oneOf(wrappers), { maxLength: 6 }).filter(
    (stack) => stack.indexOf("search") === stack.lastIndexOf("search")
  ),
  calls: FastCheck.array(
    FastCheck.record({
      tool: FastCheck.constantFrom(...tools),
      road: oneOf(roads),
      lent: FastCheck.option(oneOf(lentRoads), { freq: 2 })
    }),
    { minLength: 2, maxLength: 6 }
  ),
  dice: FastCheck.array(FastCheck.nat(11), { minLength: 31, maxLength: 31 })
})

const play = (plan) =>
  Effect.gen(function* () {
    const world = yield* makeWorld(plan)
    const client = { onElicit }
    const hubRules = []
    const hub =
      plan.base !== "client" &&
      (yield* McpHub.make(
        { s: { connect: world.server.transport, ...(plan.base === "pool" && { pool: 2 }) } },
        { client, idleTimeout: "1 minute", approve: hookIn(world, hubRules) }
      ))
    let source = hub || (yield* connectTo(world.server, client))
    for (const wrapper of plan.stack) source = yield* wrappers[wrapper](world, source)

    const take = (road, tool, args) => {
      const name = hub ? `s__${tool}` : tool
      return plan.stack.includes("search")
        ? roads[road](world, source, "call_tool", { name, arguments: args })
        : roads[road](world, source, name, args)
    }
    world.isCalm = true
    for (const [n, road] of Object.keys(roads).entries()) yield* take(road, "plain", { n: -1 - n })
    expect(world.runs.map(({ args }) => args.n)).toEqual([-1, -2, -3, -4])

    world.isCalm = false
    const isLent = (n) => hub && plan.calls[n]?.lent
    for (const [n, { lent, road, tool }] of plan.calls.entries()) {
      yield* world.disturb
      const call = isLent(n) ? hub.use("s", (mcp) => lentRoads[lent](mcp, tool, { n })) : take(road, tool, { n })
      yield* Effect.raceFirst(Effect.ignore(call), Effect.forever(Effect.andThen(idle, TestClock.adjust(50))))
    }
    for (const run of world.runs) {
      const rules = isLent(run.args.n) ? hubRules : [...hubRules, ...world.rules]
      expect(
        rules.findIndex((allows) => !allows(run)),
        JSON.stringify({ run, plan })
      ).toBe(-1)
    }
    return world.runs.length - 4
  }).pipe(Effect.scoped, Effect.provide([KeyValueStore.layerMemory, Logger.layer([])]))

it.effect(
  "no stack runs a tool that a hook refused or did not see",
  () =>
    Effect.gen(function* () {
      const runs = yield* Effect.forEach(FastCheck.sample(plans, fuzz(100)), play)
      expect(runs.filter((count) => count > 0).length).toBeGreaterThan(runs.length / 2)
    }),
  slowLimit
)
