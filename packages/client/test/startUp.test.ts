import { major } from "#test/program"
import { expect, it } from "#test/vitest"
import { fileURLToPath } from "node:url"
import { bundle } from "../../../test/bundle.js"

it("loads no feature that a program with one local server does not use", async () => {
  const entryPoints = [fileURLToPath(new URL("../src/McpClient.ts", import.meta.url))]
  const { metafile } = await bundle({ entryPoints, metafile: true, write: false, platform: "node" }, major)
  const loaded = new Set(["packages/client/src/McpClient.ts"])
  for (const file of loaded) {
    for (const { kind, path } of metafile.inputs[file]?.imports ?? []) {
      if (kind === "import-statement" && !path.includes("node_modules")) loaded.add(path)
    }
  }
  const folders = new Set(Array.from(loaded, (file) => file.split("/")[1]))
  expect(folders).toEqual(new Set(["base", "client", `effect${major}`, "jsonrpc", "protocol"]))
  expect([...loaded].filter((file) => /socket|routing|skills\/|Extension|configurable/i.test(file))).toEqual([])
})
