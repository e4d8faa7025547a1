// Measures one client on one kind of work, and prints the figure. To profile: node --cpu-prof measure.mjs serial ours
import { work } from "./work.mjs"

const [kind, client] = process.argv.slice(2)
const { cold, measure } = work[kind]
console.log(cold ? await cold() : await measure((await import(`./clients/${client}.mjs`)).open))
