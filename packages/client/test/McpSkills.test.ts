import { Effect, Result, Stream } from "#test/effect"
import { describe, expect, it } from "#test/vitest"
import * as FastCheck from "fast-check"
import { McpClient, type McpSchema, McpSkills } from "effect-mcp-client"
import { FakeServer } from "effect-mcp-client/testing"
import * as Manifest from "#client/skills/manifest"
import * as Verify from "#client/skills/verify"
import { fuzz } from "../../../test/fuzz.js"

const pdf = "skill://office/pdf/SKILL.md"
const daily = "skill://daily/SKILL.md"

const skills = {
  "office/pdf": {
    description: "Fill in forms",
    frontmatter: { metadata: { tags: ["a", "ø"], owner: null }, license: null },
    body: "# Størrelse",
    files: { "forms/tax return.md": "1040", "logo.png": Uint8Array.of(0x89, 0xff) }
  },
  daily: { description: "Today's report", dynamic: true, files: { "new items.md": "fresh" } }
}

const connect = (script?: FakeServer.Options, options?: McpClient.Options) =>
  Effect.gen(function* () {
    const server = yield* FakeServer.make({ skills, ...script })
    return { server, mcp: yield* McpClient.make(options).pipe(Effect.provide(server.layer)) }
  })

const listed = (skill: McpSchema.Skill) => (skill.resources === "dynamic" ? [] : skill.resources)

describe.each(["2025-11-25", "2026-07-28"] as const)("on %s", (protocol) => {
  it.effect("lists every page, and reads no file until asked", () =>
    Effect.gen(function* () {
      const { mcp, server } = yield* connect({ protocol, pageSize: 1 })
      const all = yield* McpSkills.list(mcp)
      expect(all.map(({ uri }) => uri)).toEqual([pdf, daily])
      expect(yield* McpSkills.get(mcp, pdf)).toEqual(all[0])
      expect(yield* Effect.flip(McpSkills.get(mcp, "skill://none/SKILL.md"))).toMatchObject({ code: -32602 })
      expect(yield* server.calls("resources/read")).toEqual([])
    })
  )

  it.effect("reads SKILL.md, and text or bytes by path or URI", () =>
    Effect.gen(function* () {
      const { mcp } = yield* connect({ protocol })
      const skill = yield* McpSkills.get(mcp, pdf)
      expect((yield* McpSkills.read(mcp, skill)).text).toMatch(/^---\n[^]*# Størrelse$/)
      for (const file of [
        "forms/tax return.md",
        "./x/../forms/tax%20return.md",
        "skill://office/pdf/forms/tax%20return.md"
      ]) {
        expect((yield* McpSkills.read(mcp, skill, file)).text).toBe("1040")
      }
      expect(yield* McpSkills.read(mcp, skill, "logo.png")).toMatchObject({
        bytes: Uint8Array.of(0x89, 0xff),
        text: undefined
      })
      expect((yield* McpSkills.read(mcp, yield* McpSkills.get(mcp, daily), "new items.md")).text).toBe("fresh")
    })
  )

  it.effect("reads a directory", () =>
    Effect.gen(function* () {
      const { mcp } = yield* connect({ protocol, pageSize: 2 })
      expect(yield* McpSkills.readDirectory(mcp, "skill://office/pdf/")).toMatchObject([
        { name: "SKILL.md" },
        { name: "forms", mimeType: "inode/directory" },
        { name: "logo.png" }
      ])
    })
  )
})

it.effect("asks nothing of a server that has not declared the extension, or directory reads", () =>
  Effect.gen(function* () {
    const none = yield* connect({ skills: undefined, resources: {} })
    const skill = { uri: daily, frontmatter: { name: "daily", description: "" }, resources: "dynamic" } as const
    const calls: ReadonlyArray<Effect.Effect<unknown, unknown>> = [
      McpSkills.list(none.mcp),
      McpSkills.get(none.mcp, pdf),
      McpSkills.read(none.mcp, skill)
    ]
    for (const call of calls) {
      expect(yield* Effect.flip(call)).toMatchObject({
        _tag: "CapabilityMissing",
        capability: "io.modelcontextprotocol/skills"
      })
    }
    const plain = yield* connect({ capabilities: { extensions: { "io.modelcontextprotocol/skills": {} } } })
    expect((yield* Effect.flip(McpSkills.readDirectory(plain.mcp, "skill://daily")))._tag).toBe("CapabilityMissing")
    expect([(yield* none.server.received).length, (yield* plain.server.received).length]).toEqual([1, 1])
  })
)

it.effect("refuses content of another size or digest", () =>
  Effect.gen(function* () {
    const { mcp, server } = yield* connect()
    const read = Effect.flip(McpSkills.read(mcp, yield* McpSkills.get(mcp, pdf), "forms/tax return.md"))
    yield* server.setResource("skill://office/pdf/forms/tax%20return.md", "10400")
    expect(yield* read).toMatchObject({ _tag: "SkillRefused", reason: "SizeMismatch", skill: pdf })
    yield* server.setResource("skill://office/pdf/forms/tax%20return.md", "1041")
    expect(yield* read).toMatchObject({ reason: "DigestMismatch", message: expect.stringContaining("McpSkills.get") })
  })
)

it.effect("a stale copy in the cache does not fail a read", () =>
  Effect.gen(function* () {
    const uri = "skill://office/pdf/forms/tax%20return.md"
    const { mcp, server } = yield* connect({ ttl: "1 hour" })
    yield* server.setHandler("resources/read", () =>
      Effect.succeed({ contents: [{ uri, text: "old" }], ttlMs: 3_600_000, cacheScope: "public" })
    )
    yield* mcp.readResource(uri)
    yield* server.setHandler("resources/read", undefined)
    expect((yield* McpSkills.read(mcp, yield* McpSkills.get(mcp, pdf), uri)).text).toBe("1040")
  })
)

it.effect("refuses, unread, a file that is unlisted or outside, and a skill over the limits", () =>
  Effect.gen(function* () {
    const { mcp, server } = yield* connect()
    const skill = yield* McpSkills.get(mcp, pdf)
    const reason = (entry: McpSchema.Skill, file?: string) =>
      Effect.match(McpSkills.read(mcp, entry, file), {
        onSuccess: () => "read",
        onFailure: (error) => ("reason" in error ? error.reason : error)
      })
    const padded = (count: number, size: number) => ({
      ...skill,
      resources: [
        ...listed(skill),
        ...Array.from({ length: count }, (_, n) => ({
          uri: `skill://office/pdf/${n}`,
          digest: `sha256:${"0".repeat(64)}`,
          size
        }))
      ]
    })
    const room = 16 * 1024 * 1024 - listed(skill).reduce((sum, { size }) => sum + size, 0)

    expect(yield* reason(skill, "new.md")).toBe("Unlisted")
    for (const file of [
      "../x/SKILL.md",
      "%2e%2e/x",
      "..\\x",
      "/etc/passwd",
      "file:///etc/passwd",
      "skill://office/pdf/../x",
      "."
    ]) {
      expect(yield* reason(yield* McpSkills.get(mcp, daily), file)).toBe("OutsideSkill")
    }
    expect([yield* reason(padded(510, 0)), yield* reason(padded(1, room + 1))]).toEqual(["TooLarge", "TooLarge"])
    expect(yield* server.calls("resources/read")).toEqual([])
    expect([yield* reason(padded(509, 0)), yield* reason(padded(1, room))]).toEqual(["read", "read"])
  })
)

it.effect("counts what is read of a dynamic skill against the limit", () =>
  Effect.gen(function* () {
    const big = "x".repeat(9 * 1024 * 1024)
    const { mcp } = yield* connect({ skills: { daily: { description: "", dynamic: true, files: { a: big, b: big } } } })
    const skill = yield* McpSkills.get(mcp, daily)
    yield* Effect.repeat(McpSkills.read(mcp, skill, "a"), { times: 1 })
    expect(yield* Effect.flip(McpSkills.read(mcp, skill, "b"))).toMatchObject({ reason: "TooLarge" })
  })
)

it.effect("skips and reports an invalid entry, and fails a get of one or of another skill", () =>
  Effect.gen(function* () {
    const { mcp, server } = yield* connect()
    const good = yield* McpSkills.get(mcp, pdf)
    const [main] = listed(good)
    const bad = [
      { ...good, resources: undefined },
      { ...good, frontmatter: { name: "other", description: "" } },
      { ...good, resources: [] },
      { ...good, resources: [main, main] },
      { ...good, resources: [main, { ...main, uri: "skill://office/pdf/../secret" }] },
      { ...good, resources: [{ ...main, digest: "md5:00" }] },
      { ...good, resources: [{ ...main, size: -1 }] }
    ]
    yield* server.setHandler("skills/list", () => Effect.succeed({ skills: [...bad, good] }))
    expect(yield* McpSkills.list(mcp)).toEqual([good])
    const reports = [...(yield* Stream.runCollect(Stream.take(mcp.diagnostics, bad.length)))]
    expect(reports.map(({ _tag }) => _tag)).toEqual(bad.map(() => "Skipped"))
    for (const skill of [...bad, yield* McpSkills.get(mcp, daily)]) {
      yield* server.setHandler("skills/get", () => Effect.succeed({ skill }))
      expect((yield* Effect.flip(McpSkills.get(mcp, pdf)))._tag).toBe("InvalidPayload")
    }
  })
)

it.effect("a list that never ends stops at the client's limit", () =>
  Effect.gen(function* () {
    const endless: FakeServer.RawHandler = (_, { id }) => Effect.succeed({ skills: [], nextCursor: `after ${id}` })
    const { mcp } = yield* connect({ handlers: { "skills/list": endless } }, { limits: { maxPages: 3 } })
    expect(yield* Effect.flip(McpSkills.list(mcp))).toMatchObject({ _tag: "LimitExceeded", limit: 3 })
  })
)

describe("frontmatter", () => {
  const read = (text: string) =>
    Effect.gen(function* () {
      const { mcp } = yield* connect({ skills: { a: { description: "b c", files: { "SKILL.md": text } } } })
      return yield* McpSkills.read(mcp, yield* McpSkills.get(mcp, "skill://a/SKILL.md"))
    })

  it.effect.each([
    "---\ndescription: b c\nname: a\n---",
    "\uFEFF--- \r\n# note\r\nname: 'a'\r\ndescription: >-\r\n  b\r\n  c\r\n---\r\nbody\r\n---\r\n"
  ])("may be spelled as YAML allows (%#)", (text) => Effect.map(read(text), (file) => expect(file.text).toBe(text)))

  it.effect.each([
    "no frontmatter",
    "---\nname: a\ndescription: b c\n",
    "---\n---\n",
    "---\nname: a\ndescription: other\n---\n",
    "---\nname: a\ndescription: b c\nallowed-tools: Bash\n---\n",
    "---\nname: a\ndescription: b c\n__proto__: {}\n---\n",
    "---\nname: x\nname: a\ndescription: b c\n---\n",
    "---\nname: a\ndescription: &loop [*loop]\n---\n",
    `---\nname: a\ndescription: ${"[".repeat(20_000)}${"]".repeat(20_000)}\n---\n`,
    `---\nname: a\ndescription: b c\n#${"x".repeat(70_000)}\n---\n`
  ])("that is not as listed is refused, though the digest fits (%#)", (text) =>
    Effect.map(Effect.flip(read(text)), (error) => expect(error).toMatchObject({ reason: "FrontmatterMismatch" }))
  )

  it("of any text is accepted or refused, never a defect", () =>
    FastCheck.assert(
      FastCheck.asyncProperty(
        FastCheck.stringOf(FastCheck.constantFrom(..."a:- \n[]{}&*!|>'\"#?,%".split(""))),
        async (yaml) => {
          const fault = await Effect.runPromise(Effect.flip(Verify.frontmatter(`---\n${yaml}\n---\n`, { name: "x" })))
          expect(fault.reason).toBe("FrontmatterMismatch")
        }
      ),
      fuzz(300)
    ))
})

it("no path leads out of a skill's folder", () =>
  FastCheck.assert(
    FastCheck.property(
      FastCheck.array(
        FastCheck.constantFrom(
          "..",
          ".",
          "/",
          "\\",
          "%2e",
          "%2f",
          "%25",
          "%",
          "a",
          "?",
          "#",
          "\t",
          "\ud800",
          "skill://daily/"
        )
      ),
      (pieces) => {
        const skill = { uri: daily, frontmatter: { name: "daily", description: "" }, resources: "dynamic" } as const
        const found = Manifest.locate(skill, pieces.join(""))
        if (Result.isSuccess(found))
          expect(new URL(found.success.uri.replace("//", "//host/")).pathname).toMatch(/^\/daily\/./)
      }
    ),
    fuzz(1000)
  ))
