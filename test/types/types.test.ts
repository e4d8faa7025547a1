/** The other files here are compiled against the source, and never run. */
import { expect, it } from "@effect/vitest"
import { execFile } from "node:child_process"
import { join } from "node:path"
import { compilers, root } from "../release/steps.js"

it("keeps the promises that its types make, on both compilers", async () => {
  for (const compiler of compilers) {
    const outcome = await new Promise((resolve) =>
      execFile(process.execPath, [compiler, "-p", join(root, "test/types")], (error, out) => resolve([out, error]))
    )
    expect(outcome, compiler).toEqual(["", null])
  }
}, 300_000)
