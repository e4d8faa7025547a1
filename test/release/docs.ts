/** Compiles each TypeScript block of the docs against the built package, and follows each link between pages. */
import assert from "node:assert/strict"
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { majors } from "../../scripts/source.mjs"
import { blocksOf, compilerOptions, compilers, majorOf, root, run } from "./steps.js"

const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"), { encoding: "utf8", recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`)
]
const read = (page: string) => readFileSync(join(root, page), "utf8")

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
      return !existsSync(join(root, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor))
    })
    .map(([link]) => `${page}: ${link}`)
)
const unlisted = pages.slice(1).filter((page) => !read("README.md").includes(`(${page})`))

const blocks = pages.flatMap((page) => blocksOf(page, "ts").map((block) => ({ ...block, page })))
for (const major of majors) {
  // In that major's folder, so that `effect` is its own.
  const folder = join(root, `packages/effect${major}/dist/docs`)
  rmSync(folder, { recursive: true, force: true })
  mkdirSync(join(folder, "node_modules"), { recursive: true })
  symlinkSync(root, join(folder, "node_modules/effect-mcp-client"))
  for (const { code, line, page } of blocks.filter(({ code }) => majorOf(code) === major)) {
    writeFileSync(join(folder, `${basename(page, ".md")}-${line}.mts`), code)
  }
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }))
  for (const compiler of compilers) run(folder, process.execPath, compiler)
  rmSync(folder, { recursive: true })
}

assert.deepEqual(broken, [], "links that lead nowhere")
assert.deepEqual(unlisted, [], "pages that the README does not list")
console.log(`${blocks.length} blocks in ${pages.length} pages compile`)
