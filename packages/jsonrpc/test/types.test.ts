import { expect, it } from "@effect/vitest"
import { execFile } from "node:child_process"
import { fileURLToPath } from "node:url"

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url))

it("keeps the promises that its types make", async () => {
  const args = [path("../../../node_modules/typescript/bin/tsc"), "-p", path("types")]
  const outcome = await new Promise((resolve) =>
    execFile(process.execPath, args, (error, out) => resolve([out, error]))
  )
  expect(outcome).toEqual(["", null])
}, 180_000)
