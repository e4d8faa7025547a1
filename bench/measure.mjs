// Measures one client on one kind of work. `run.mjs` asks for each turn. Started by hand, it prints a number of turns:
// node --expose-gc --cpu-prof measure.mjs serial ours4 50
import { load, work } from "./work.mjs"

const [kind, client, turns = 20] = process.argv.slice(2)
const { cold, start } = work[kind]
const { close, turn } = cold ? { turn: () => cold(client) } : await start(await load(client))

if (process.send) {
  process.on("message", () => void turn().then((figure) => process.send(figure)))
  process.on("disconnect", () => close?.())
  process.send("ready")
} else {
  for (let left = cold ? 1 : Number(turns); left > 0; left--) console.log(await turn())
  await close?.()
}
