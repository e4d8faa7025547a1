/** What must hold in one run. `of` gives a sample for one of our builds, and the bounds are for Effect 4 and Effect 3. */
import { estimate, paired } from "./statistics.mjs"
import { peers, work } from "./work.mjs"

const overFastestPeer = (kind, relation, ...bounds) => ({
  kind,
  relation,
  bounds,
  measure: `${work[kind].unit === "calls/s" ? "rate" : "time"} over the fastest peer's`,
  of: (samples, build) => {
    const row = samples[kind]
    const ranked = peers.flatMap((peer) => (peer in row ? [row[peer]] : []))
    const fastest = ranked.sort((a, b) => estimate(a).value - estimate(b).value).at(relation === "at least" ? -1 : 0)
    return fastest && paired(row[build], fastest)
  }
})

const overDirect = (kind, bound) => ({
  kind,
  relation: "at most",
  bounds: [bound, bound],
  measure: "time over a direct call's",
  of: (samples, build) => samples.serial && paired(samples[kind][build], samples.serial[build])
})

const amount = (kind, bound) => ({
  kind,
  relation: "at most",
  bounds: [bound, bound],
  measure: work[kind].unit,
  of: (samples, build) => samples[kind][build]
})

export const targets = [
  overFastestPeer("serial", "at most", 0.9, 1.25),
  overDirect("hub10", 1.3),
  overDirect("hub10000", 1.3),
  overFastestPeer("concurrent", "at least", 1.2, 1),
  overFastestPeer("list", "at most", 0.8, 0.9),
  overFastestPeer("mib1", "at most", 1, 1.1),
  overFastestPeer("mib8", "at most", 1, 1.1),
  overFastestPeer("http", "at least", 1.5, 1.5),
  overFastestPeer("connect", "at most", 1.1, 1.35),
  amount("heap", 1000),
  amount("import", 15)
]
