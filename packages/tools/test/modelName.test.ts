import { isModelName, mayBelongTo, modelName } from "#tools/modelName"
import { expect, it } from "#test/vitest"
import * as FastCheck from "fast-check"
import { fuzz } from "../../../test/fuzz.js"

it("keeps a name that fits, and gives the others a fixed one", () => {
  expect(modelName("read_file")).toBe("read_file")
  expect(modelName("read_file", "my-files")).toBe("my-files__read_file")
  // Conversations store these, so they may not change between releases.
  expect(modelName("repo.search")).toMatchInlineSnapshot(`"repo_search_e1388cbd11ab"`)
  expect(modelName("x".repeat(80), "git hub")).toMatchInlineSnapshot(
    `"git_hub__xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx_fa4065573702"`
  )
})

it("keeps apart names that would clean or join to the same text", () => {
  const pairs = [
    ["a.b", "s"],
    ["a_b", "s"],
    ["a/b", "s"],
    ["c", "a__b"],
    ["b__c", "a"],
    ["_c", "a"],
    ["c", "a_"]
  ] as const
  expect(new Set(pairs.map(([tool, server]) => modelName(tool, server))).size).toBe(pairs.length)
  expect(modelName(modelName("a.b"))).not.toBe(modelName("a.b"))
})

it("gives any tools of any servers valid, distinct names that point to their server", () => {
  const piece = FastCheck.constantFrom("a", "_", "__", "-", ".", "é", "\ud800", "x".repeat(30), "_0123456789ab")
  const name = FastCheck.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(""))
  const pairs = FastCheck.uniqueArray(FastCheck.tuple(name, name), {
    selector: (pair) => JSON.stringify(pair),
    size: "large"
  })
  FastCheck.assert(
    FastCheck.property(pairs, (all) => {
      const names = all.map(([tool, server]) => modelName(tool, server))
      expect(names.every(isModelName)).toBe(true)
      expect(new Set(names).size).toBe(all.length)
      expect(all.every(([tool, server]) => mayBelongTo(modelName(tool, server), server))).toBe(true)
    }),
    fuzz(60)
  )
})
