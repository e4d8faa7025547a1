// Stands in for `taskkill /pid ID /T /F`, since Wine 8's own ignores /T. It is preloaded into a copy of node.exe.
const { spawnSync } = require("node:child_process")
const { openSync, readFileSync } = require("node:fs")

/** Under Wine a wait for `wmic` sometimes never ends, so its output goes through a file and it gets several tries. */
const listProcesses = (tries) => {
  const file = `processes-${process.pid}-${tries}.txt`
  const options = { stdio: ["ignore", openSync(file, "w"), "ignore"], timeout: 5000 }
  const { status } = spawnSync("wmic", ["process", "get", "ParentProcessId,ProcessId"], options)
  return status === 0 || tries === 1 ? readFileSync(file, "utf16le") : listProcesses(tries - 1)
}

const [id, ...flags] = process.argv.slice(2)
const pairs = listProcesses(4)
  .split("\n")
  .map((line) => line.trim().split(/\s+/).map(Number))

const treeOf = (root) => [root, ...pairs.flatMap(([parent, child]) => (parent === root ? treeOf(child) : []))]

for (const pid of flags.includes("/T") ? treeOf(Number(id)).reverse() : [Number(id)]) process.kill(pid)
process.exit()
