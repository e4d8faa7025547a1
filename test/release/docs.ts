/** Compiles each TypeScript block of the docs against the built package, and follows each link between pages. */
import assert from "node:assert/strict"
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { blocksOf, compilerOptions, compilers, root, run } from "./steps.js"

const pages = ["README.md", ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`)]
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

// Inside the checkout, so that the package's name resolves to the package itself.
const folder = join(root, "scratchpad/dist/docs")
rmSync(folder, { recursive: true, force: true })
mkdirSync(folder, { recursive: true })
const blocks = pages.flatMap((page) => blocksOf(page, "ts").map((block) => ({ ...block, page })))
for (const { code, line, page } of blocks) writeFileSync(join(folder, `${basename(page, ".md")}-${line}.ts`), code)
writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }))
for (const compiler of compilers) run(folder, process.execPath, compiler)

assert.deepEqual(broken, [], "links that lead nowhere")
assert.deepEqual(unlisted, [], "pages that the README does not list")
console.log(`${blocks.length} blocks in ${pages.length} pages compile`)
