/**
 * Checks each page of the docs and its links. Then, in a project of each major of Effect that has the built package, it
 * compiles every TypeScript block, and runs those that are programs as the README says.
 */
import { transformSync } from "esbuild"
import assert from "node:assert/strict"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { basename, dirname, join } from "node:path"
import { majors } from "../../scripts/source.mjs"
import { blocksOf, compilerOptions, compilers, majorOf, root, run, tool } from "./steps.js"

const pages = [
  "README.md",
  ...fs
    .readdirSync(join(root, "docs"), { encoding: "utf8", recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`)
]
const read = (page: string) => fs.readFileSync(join(root, page), "utf8")

// The formatter moves a marker into a table's cell, or spaces it out as nested quotes.
const conflicted = pages.filter((page) => /<{7}|={7}|(> ?){7}/.test(read(page)))
assert.deepEqual(conflicted, [], "pages with the markers of a merge conflict")

const anchorsOf = (page: string) =>
  [...read(page).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-")
  )

const broken = pages.flatMap((page) =>
  [
    ...read(page)
      .replace(/^```.*?^```$/gms, "")
      .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)
  ]
    .filter(([, path, anchor]) => {
      const target = path === "" ? page : join(dirname(page), path)
      return !fs.existsSync(join(root, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor))
    })
    .map(([link]) => `${page}: ${link}`)
)
assert.deepEqual(broken, [], "links that lead nowhere")

const unlisted = pages.slice(1).filter((page) => !read("README.md").includes(`(${page})`))
assert.deepEqual(unlisted, [], "pages that the README does not list")

const blocks = pages.flatMap((page) =>
  blocksOf(page, "ts").map(({ code, line }) => ({
    code,
    page,
    major: majorOf(code),
    file: `${basename(page, ".md")}-${line}.mts`
  }))
)

const unpaired = blocks.filter(({ major, page }, index) => {
  const partner = blocks[major === 3 ? index + 1 : index - 1]
  return major !== undefined && !(partner?.page === page && partner.major === (major === 3 ? 4 : 3))
})
assert.deepEqual(
  unpaired.map(({ file }) => file),
  [],
  "blocks for one major that have no partner for the other"
)

// In a project without `"type": "module"`, tsx runs a `.ts` file as CommonJS, which has no top-level `await`.
for (const { code, file } of blocks) transformSync(code, { loader: "ts", format: "cjs", sourcefile: file })

const programs = blocks.filter(({ code }) => /runMain|ManagedRuntime|"node:test"/.test(code))

const scratch = fs.mkdtempSync(join(tmpdir(), "docs-"))
process.on("exit", () => fs.rmSync(scratch, { recursive: true }))

/** A project that has only its own major of Effect, and the servers and SDKs that the examples name. */
const makeProject = (major: number) => {
  const project = join(scratch, `effect${major}`)
  fs.mkdirSync(join(project, "node_modules"), { recursive: true })
  const link = (from: string, name: string) =>
    fs.symlinkSync(join(from, "node_modules", name), join(project, "node_modules", name))
  for (const name of ["effect", "@effect"]) link(major === 3 ? root : join(root, "packages/effect4"), name)
  for (const name of [".bin", "@anthropic-ai", "@modelcontextprotocol", "@types", "ai"]) link(root, name)
  fs.symlinkSync(root, join(project, "node_modules/effect-mcp-client"))
  fs.writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions }))
  fs.writeFileSync(join(project, ".npmrc"), "offline=true")
  fs.writeFileSync(join(project, "mcp.json"), blocksOf("docs/guides/hub.md", "json")[0].code)
  return project
}

/** The one change that the README asks of a reader on Effect 4. */
const toEffect4 = (code: string) => code.replaceAll('from "effect-mcp-client', 'from "effect-mcp-client/v4')

for (const major of majors) {
  const project = makeProject(major)
  const own = blocks.filter((block) => (block.major ?? major) === major)
  for (const block of own) {
    const code = block.major === undefined && major === 4 ? toEffect4(block.code) : block.code
    fs.writeFileSync(join(project, block.file), code)
  }
  for (const compiler of compilers) run(project, process.execPath, compiler)
  const runnable = own.filter((block) => programs.includes(block))
  for (const { file } of runnable) assert.notEqual(run(project, tool("tsx"), file), "", `${file} printed nothing`)
  console.log(`Effect ${major}: ${own.length} blocks in ${pages.length} pages compile, and ${runnable.length} run`)
}
