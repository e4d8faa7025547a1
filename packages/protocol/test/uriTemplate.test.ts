import { Result } from "#test/effect"
import { expect, it } from "#test/vitest"
import * as FastCheck from "fast-check"
import { fuzz } from "../../../test/fuzz.js"
import { expand } from "../src/internal/uriTemplate.js"

const variables = {
  word: "value",
  text: "a b/c!",
  path: "/x/%20/50%",
  emoji: "😀😀",
  empty: "",
  zero: 0,
  none: null,
  list: ["r", "g b"],
  map: { k: "1,2", e: "", n: null },
  nothing: [],
  "user-id": 7
}

it.each([
  ["{text}", "a%20b%2Fc%21"],
  ["{+text}", "a%20b/c!"],
  ["file://{+path}", "file:///x/%20/50%25"],
  ["{path}", "%2Fx%2F%2520%2F50%25"],
  ["{#word,text}", "#value,a%20b/c!"],
  ["x{.list*}{.empty}", "x.r.g%20b."],
  ["{/word:2,none,list}", "/va/r,g%20b"],
  ["{;word,empty,list*}", ";word=value;empty;list=r;list=g%20b"],
  ["{?zero,empty,list}{&map*}", "?zero=0&empty=&list=r,g%20b&k=1%2C2&e="],
  ["{map}|{map*}{;map*}", "k,1%2C2,e,%7Ck=1%2C2,e=;k=1%2C2;e"],
  ["{emoji:1}", "%F0%9F%98%80"],
  ["a{?none,nothing,missing,constructor,__proto__}", "a"],
  ["é/{user-id}", "%C3%A9/7"]
])("expands %s", (template, uri) => expect(expand(template, variables)).toEqual(Result.succeed(uri)))

it.each([
  ["{word", "never closed"],
  ["{a{word}", "never closed"],
  ["word}", "closes nothing"],
  ["{}", "not a variable name"],
  ["{=word}", "not a variable name"],
  ["{a..b}", "not a variable name"],
  ["{word:0}", "not a variable name"],
  ["{word:2*}", "not a variable name"],
  ["{list:1}", "list or map"]
])("says what is wrong with %s", (template, reason) =>
  expect(expand(template, variables)).toEqual(Result.fail(expect.stringContaining(reason)))
)

it("keeps any value inside its place in the URI", () => {
  FastCheck.assert(
    FastCheck.property(FastCheck.fullUnicodeString(), (q) => {
      const url = new URL(Result.getOrThrow(expand("x://host/path{?q}", { q })))
      expect([url.pathname, [...url.searchParams], url.hash]).toEqual(["/path", [["q", q]], ""])
    }),
    fuzz(200)
  )
})

it("gives URI characters or a reason for any template", () => {
  const piece = FastCheck.constantFrom(..."{ } { } + ? * : 1 , % word map \ud800 \n".split(" "))
  FastCheck.assert(
    FastCheck.property(FastCheck.array(piece), (pieces) => {
      const result = expand(pieces.join(""), { ...variables, word: "\ud800" })
      expect(Result.merge(result)).toMatch(Result.isSuccess(result) ? /^[!#-;=?-[\]_a-z~]*$/ : /\w/)
    }),
    fuzz(500)
  )
})
