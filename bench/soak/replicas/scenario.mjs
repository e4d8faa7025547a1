/** Two replicas on one PostgreSQL, whose programs are in the folder `POSTGRES`. `USERS` changes the number of users. */
import { Effect } from "#test/effect"
import { major } from "#test/program"
import { stop as stopBundler } from "esbuild"
import assert from "node:assert/strict"
import { randomBytes, randomInt } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { bundleProgram } from "../../../test/bundle.js"
import { startPostgres } from "../../../test/postgres/server.js"
import { start } from "./ipc.mjs"

const servers = ["notes", "mail", "files"]
const concurrency = 16
const heapLimit = 50_000
/** Compiled code and the pools of sockets move the heap by about this much for each user. */
const noise = 2000

const range = (from, to) => Array.from({ length: to - from }, (_, n) => `user${from + n}`)
export const pick = (items) => items[randomInt(items.length)]
const kilobytes = (bytes) => `${(bytes / 1000).toFixed(1)} kB`

const together = (work) => Promise.all(Array.from({ length: concurrency }, work))
export const forEach = (items, f) => {
  const rest = items.values()
  return together(async () => {
    for (const item of rest) await f(item)
  })
}

const logIn = async (remote, first, second, user, server) => {
  const callback = await remote.ask("authorize", await first.ask("begin", user, server), user)
  assert.equal(await second.ask("complete", user, callback), "logged in")
}

/** Waits until no request or stream is open, and gives the replica's heap. */
const idleHeap = async (remote, replica) => {
  for (let [seconds, quiet] = [0, 0]; quiet < 5; seconds++) {
    assert.ok(seconds < 60, "idle users hold connections")
    await setTimeout(1000)
    quiet = (await remote.ask("seen")).open === 0 ? quiet + 1 : 0
  }
  return replica.ask("heap")
}

/** Each user logs in to each server across the two replicas, then lists and calls on both at once. */
const grow = async (remote, [a, b], size) => {
  const add = async (users) => {
    await forEach(users, async (user) => {
      for (const server of servers)
        await logIn(
          remote,
          ...pick([
            [a, b],
            [b, a]
          ]),
          user,
          server
        )
      const use = (replica) =>
        Promise.all([replica.ask("list", user), ...servers.map((server) => replica.ask("call", user, server))])
      for (const answers of await Promise.all([use(a), use(b)])) assert.deepEqual(answers, [15, user, user, user])
    })
    return idleHeap(remote, b)
  }
  // The first users pay for compiled code, so they are extra.
  const warm = await add(range(size, size + Math.ceil(size / 10)))
  const [few, half] = [Math.ceil(size / 10), Math.ceil(size * 0.55)]
  const heaps = [await add(range(0, few)), await add(range(few, half)), await add(range(half, size))]
  return {
    warm,
    slopes: [(heaps[0] - warm) / few, (heaps[1] - heaps[0]) / (half - few), (heaps[2] - heaps[1]) / (size - half)]
  }
}

/** Sends each call to both replicas at once, so that they race for its refresh, and kills one in mid-refresh. */
const race = async (remote, [a, b], users, seconds) => {
  let end = Infinity
  const killed = setTimeout(seconds * 500).then(async () => {
    await remote.ask("cut", "a")
    await a.kill()
    end = Date.now() + seconds * 500
    return Date.now()
  })
  const refused = new Set()
  const call = async (replica, user, server) => {
    const answer = await replica.ask("call", user, server)
    if (answer === "needs a login") refused.add(`${user} ${server}`)
    else if (replica === b || answer !== "ended") assert.equal(answer, user)
  }
  await together(async () => {
    while (Date.now() < end) {
      // Half the calls are those of a few users, whose tokens therefore expire while they are connected.
      const [user, server] = [pick(pick([users, users.slice(0, 5)])), pick(servers)]
      await Promise.all([call(a, user, server), call(b, user, server)])
    }
  })
  await forEach(users, (user) => Promise.all(servers.map((server) => call(b, user, server))))
  return { refused: [...refused], killedAt: await killed }
}

const play = async (remote, replicas, size, seconds) => {
  const [, b] = replicas
  const { slopes, warm } = await grow(remote, replicas, size)
  const { killedAt, refused } = await race(remote, replicas, range(0, size), seconds)
  const { calls, logins, refreshes, replays } = await remote.ask("seen")
  assert.ok(replays.length > 0, "the kill cut no refresh")
  for (const { spent } of replays) {
    assert.ok(spent.replica === "a" && spent.at > killedAt - 2000, "a refresh token was spent twice")
  }
  assert.deepEqual(
    new Set(refused),
    new Set(replays.map(({ resource, user }) => `${user} ${resource.split("/").at(-1)}`))
  )
  assert.equal(refused.length, replays.length)
  for (const [user, server] of refused.map((pair) => pair.split(" "))) {
    await logIn(remote, b, b, user, server)
    assert.equal(await b.ask("call", user, server), user)
  }
  const each = ((await idleHeap(remote, b)) - warm) / size
  assert.equal((await remote.ask("seen")).strangers, 0, "a request bore another user's token")
  const line =
    `${size} users, ${logins} logins, ${refreshes} refreshes and ${calls} calls; the kill cut ${refused.length} refreshes; ` +
    `an idle user took ${slopes.map(kilobytes).join(", ")} as they grew, and ${kilobytes(each)} at the end`
  // With fewer users, the figures are mostly noise.
  if (size >= 1000) assert.ok(each < heapLimit && slopes[2] < Math.max(slopes[1] * 1.1, noise), line)
  return line
}

export const using = (acquire, release) =>
  Effect.acquireRelease(Effect.promise(acquire), (resource) => Effect.promise(async () => release(resource)))

export const child = (file, ...args) =>
  using(
    () => start(file, ...args),
    (process) => process.kill()
  )

export const database = Effect.map(
  using(
    () => startPostgres(process.env.POSTGRES),
    (server) => server.stop()
  ),
  ({ url }) => url
)

export const sizeAt = (scale) => Math.max(Math.ceil(Number(process.env.USERS ?? 1000) * scale), 5)

export const replicas = (scale) =>
  Effect.gen(function* () {
    if (!process.env.POSTGRES) return "skipped: set `POSTGRES` to the folder of PostgreSQL's programs"
    const folder = yield* using(
      async () => mkdtempSync(join(tmpdir(), "soak-")),
      (path) => rmSync(path, { recursive: true })
    )
    // It runs bundled, since a loader of TypeScript makes every closure larger.
    const program = join(folder, "replica.mjs")
    yield* Effect.promise(() =>
      bundleProgram(new URL("replica.mjs", import.meta.url), program, major).then(stopBundler)
    )
    const remote = yield* child(new URL("remote.mjs", import.meta.url))
    const origin = yield* Effect.promise(() => remote.ask("origin"))
    const urls = Object.fromEntries(servers.map((server) => [server, `${origin}/mcp/${server}`]))
    const settings = { database: yield* database, key: randomBytes(32).toString("base64"), urls }
    const both = yield* Effect.forEach(["a", "b"], (name) => child(program, JSON.stringify({ ...settings, name })), {
      concurrency: 2
    })
    return yield* Effect.promise(() => play(remote, both, sizeAt(scale), 40 * scale))
  })
