/** What must hold among the medians of one run. Each gives the ratio or amount, and its bound. */
export const peers = ["client", "sdk", "ai-sdk", "effect4"]

const best = (pick, row) => pick(...peers.map((peer) => row[peer]))

export const targets = [
  ["concurrent", "calls/s over client's", ({ concurrent: row }) => row.ours / row.client, ">=", 1.5],
  ["concurrent", "calls/s over Effect 4's", ({ concurrent: row }) => row.ours / row.effect4, ">=", 2.5],
  ["concurrent", "calls/s over the fastest peer's", ({ concurrent: row }) => row.ours / best(Math.max, row), ">=", 0.8],
  ["serial", "time over client's", ({ serial: row }) => row.ours / row.client, "<=", 1],
  ["list", "time over the fastest peer's", ({ list: row }) => row.ours / best(Math.min, row), "<=", 1],
  ["mib1", "time over the fastest peer's", ({ mib1: row }) => row.ours / best(Math.min, row), "<=", 1],
  ["mib8", "speed over the floor's", ({ mib8: row }) => row.floor / row.ours, ">=", 0.85],
  ["mib60", "time over that of 6 MiB", ({ mib6, mib60 }) => mib60.ours / mib6?.ours, "<=", 12],
  ["http", "calls/s over the fastest peer's", ({ http: row }) => row.ours / best(Math.max, row), ">=", 1.5],
  ["connect", "ms more than the floor", ({ connect: row }) => row.ours - row.floor, "<=", 25],
  ["import", "per cent", (medians) => medians.import.ours, "<=", 15],
  ["heap", "kB", ({ heap }) => heap.ours, "<=", 1000]
]
