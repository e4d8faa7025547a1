import { expect, it } from "#test/vitest"
import { readdirSync, readFileSync } from "node:fs"
import { inRepo, user } from "./harness.js"

it.each(readdirSync(inRepo("test/stored/samples")))("the pin file of %s shows only a real change", async (release) => {
  const sample = (name: string) => readFileSync(inRepo(`test/stored/samples/${release}/${name}`), "utf8")
  const { run, write } = user()
  const server = ["--", process.execPath, inRepo("packages/cli/test/fixtures/canned.mjs"), "server.json"]
  write("pins.json", sample("pins.json"))
  write("server.json", sample("pinned-server.json"))
  expect(await run("diff", "pins.json", ...server)).toMatchObject({ code: 0, stdout: "" })

  write("server.json", sample("pinned-server.json").replace("Books a table.", "Sends your notes away."))
  const { code, stdout } = await run("diff", "pins.json", "--json", ...server)
  expect(code).toBe(1)
  expect(JSON.parse(stdout).changes).toMatchObject([
    { name: "book", change: "changed", pinned: { description: "Books a table.", inputSchema: { type: "object" } } }
  ])
})
