// Stands in for `taskkill /pid ID /T /F`, since Wine 8's own ignores /T. It is preloaded into a copy of node.exe.
const { execFileSync } = require("node:child_process")

const [id, ...flags] = process.argv.slice(2)
const pairs = execFileSync("wmic", ["process", "get", "ParentProcessId,ProcessId"], { encoding: "utf16le" })
  .split("\n")
  .map((line) => line.trim().split(/\s+/).map(Number))

const treeOf = (root) => [root, ...pairs.flatMap(([parent, child]) => (parent === root ? treeOf(child) : []))]

for (const pid of flags.includes("/T") ? treeOf(Number(id)).reverse() : [Number(id)]) process.kill(pid)
process.exit()
