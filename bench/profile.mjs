// Where a client's time goes in one kind of work. Usage, after `npm run bench`: node bench/profile.mjs serial ours4
import { Session } from "node:inspector/promises"
import { load, work } from "./work.mjs"

const [kind, client] = process.argv.slice(2)
const { close, turn } = await work[kind].start(await load(client))
const turns = async (count) => {
  for (let left = count; left > 0; left--) await turn()
}

await turns(30)
const session = new Session()
session.connect()
await session.post("Profiler.enable")
await session.post("Profiler.start")
await turns(50)
const { profile } = await session.post("Profiler.stop")
await close()

/** V8 counts `JSON.parse` and `JSON.stringify` as their callers, which are `parseExact` and `stringifyExact`. */
const partOf = ({ functionName: name, url }) => {
  if (/^(\(idle\)|writeBuffer|writeUtf8String|writev)$/.test(name)) return "writing and waiting"
  if (name === "(garbage collector)") return "collecting"
  if (url.includes("/messages-") && /^(parse|stringify)Exact$/.test(name)) return "JSON"
  if (/node_modules\/@?effect/.test(url)) return "Effect and its platform"
  return /packages\/effect\d\/dist/.test(url) ? "this package" : "Node and the rest"
}

const shares = new Map()
const total = profile.nodes.reduce((sum, { hitCount }) => sum + hitCount, 0)
for (const { callFrame, hitCount } of profile.nodes) {
  shares.set(partOf(callFrame), (shares.get(partOf(callFrame)) ?? 0) + (100 * hitCount) / total)
}
for (const [part, share] of [...shares].sort(([, a], [, b]) => b - a)) console.log(`${share.toFixed(0)}% ${part}`)
