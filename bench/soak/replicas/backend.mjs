/** The back end of `scratchpad/backend` on PostgreSQL. Its users approve calls while one replica is killed and both are replaced. */
import { Effect, Redacted } from "#test/effect"
import { PgClient } from "#test/postgres"
import { major } from "#test/program"
import { SqlClient } from "#test/sql"
import assert from "node:assert/strict"
import { createHash, randomBytes } from "node:crypto"
import { setTimeout } from "node:timers/promises"
import { startBackend } from "../../../test/backend/start.js"
import { freePort } from "../../../test/postgres/server.js"
import { child, database, forEach, pick, sizeAt, using } from "./scenario.mjs"

const post = async ({ origin }, user, path, body = {}) => {
  const headers = { origin, cookie: user.cookie ?? "" }
  const response = await fetch(`${origin}/api/${path}`, { method: "POST", headers, body: JSON.stringify(body) })
  user.cookie ??= response.headers.get("set-cookie").split(";")[0]
  return { status: response.status, ...(await response.json()) }
}

/** Asks as a page does: again and again, and of another replica if one is gone. */
const until = async (replicas, user, state) => {
  for (let tries = 0; tries < 300; tries++) {
    const { result } = await post(pick(replicas), user, "overview").catch(() => ({}))
    if (result?.turns[0]?.state === state) return result.turns[0]
    await setTimeout(200)
  }
  assert.fail(`the turn of ${user.name} never became ${state}`)
}

const arrive = async (remote, [a, b], user) => {
  await post(a, user, "account")
  const callback = await remote.ask("authorize", (await post(b, user, "login", { name: "files" })).result, user.name)
  await fetch(a.origin + callback, { headers: { cookie: user.cookie }, redirect: "manual" })
  await post(pick([a, b]), user, "chat", { text: `files__book ${JSON.stringify({ user: user.name })}` })
  const { id, waiting } = await until([a, b], user, "Waiting")
  user.answer = { turn: id, call: waiting.id, isAccepted: true, forms: {} }
}

/** Every replica gets the request at once, and it is repeated until one has answered. */
const insist = async (replicas, user, path, body) => {
  for (let tries = 0; tries < 100; tries++) {
    const replies = await Promise.all(replicas.map((replica) => post(replica, user, path, body).catch(() => ({}))))
    if (replies.some(({ status }) => status < 500)) return
    await setTimeout(200)
  }
  assert.fail(`${path} was never answered`)
}

const play = async (remote, start, size, query) => {
  const replicas = [await start(), await start()]
  const [a, b] = replicas
  const users = Array.from({ length: size }, (_, n) => ({ name: `user${n}`, isLeaving: n % 10 === 5 }))
  const tenth = Math.ceil(size / 10)
  const timed = async (some) => {
    const since = performance.now()
    await forEach(some, (user) => arrive(remote, replicas, user))
    return (performance.now() - since) / some.length
  }
  const [first, rest] = [await timed(users.slice(0, tenth)), await timed(users.slice(tenth))]

  const replace = async (old, signal) => {
    replicas.splice(replicas.indexOf(old), 1)
    await old.stop(signal)
  }
  await forEach(users, async (user) => {
    if (user === users[Math.floor(size * 0.3)]) await remote.ask("booking").then(() => replace(a, "SIGKILL"))
    if (user === users[Math.floor(size * 0.4)]) {
      replicas.push(await start(), await start())
      await replace(b, "SIGTERM")
    }
    await Promise.all([
      insist(replicas, user, "answer", user.answer),
      user.isLeaving && insist(replicas, user, "account/delete")
    ])
  })

  const staying = users.filter((user) => !user.isLeaving)
  await forEach(staying, async (user) => (user.result = (await until(replicas, user, "Done")).entries[1].result))
  const { booked, strangers } = await remote.ask("seen")
  assert.equal(strangers, 0, "a request bore another user's token")
  assert.equal(new Set(booked).size, booked.length, "an approved call ran twice")
  const told = staying.filter(({ result }) => result.isError)
  for (const { name, result } of staying) {
    if (result.isError) assert.match(result.content[0].text, /may or may not have run|not authorized/)
    else assert.deepEqual([result.content[0].text, booked.includes(name)], [name, true])
  }

  const [{ owners }] = await query("SELECT COUNT(DISTINCT owner)::int AS owners FROM effect_mcp_client_entries")
  assert.equal(owners, staying.length, "a removed user has left rows")
  const journal = JSON.stringify([
    await query("SELECT payload::text FROM cluster_messages"),
    await query("SELECT payload::text FROM cluster_replies")
  ])
  const isInJournal = ({ cookie }) => journal.includes(createHash("sha256").update(cookie.split("=")[1]).digest("hex"))
  assert.deepEqual(users.filter(isInJournal), staying, "a removed user is in the journal")
  assert.doesNotMatch(journal, /book|user\d/, "the journal has more than ids")
  const line = `${size} users, of whom ${size - staying.length} left; ${booked.length} calls ran, none twice; ${told.length} users were told of a call that was cut off; a user took ${first.toFixed(0)} ms among the first tenth, and ${rest.toFixed(0)} ms after that`
  if (size >= 1000) assert.ok(rest < first * 1.1, line)
  return line
}

export const backend = (scale) =>
  Effect.gen(function* () {
    if (!process.env.POSTGRES || major !== 4) return "skipped: it needs Effect 4, and `POSTGRES`"
    const url = yield* database
    const remote = yield* child(new URL("remote.mjs", import.meta.url))
    const origin = yield* Effect.promise(() => remote.ask("origin"))
    const SERVERS = JSON.stringify({ files: { url: `${origin}/mcp/files` } })
    const settings = { DATABASE_URL: url, STORE_KEY: randomBytes(32).toString("base64"), SERVERS, ALLOW: origin }
    const started = yield* using(
      async () => [],
      (all) => Promise.all(all.map((replica) => replica.stop("SIGKILL")))
    )
    const start = async () =>
      started[started.push(await startBackend({ ...settings, CLUSTER_PORT: `${await freePort()}` })) - 1]
    const query = (text) =>
      Effect.flatMap(SqlClient.SqlClient, (sql) => sql.unsafe(text)).pipe(
        Effect.provide(PgClient.layer({ url: Redacted.make(url) })),
        Effect.runPromise
      )
    return yield* Effect.promise(() => play(remote, start, Math.max(sizeAt(scale), 20), query))
  })
