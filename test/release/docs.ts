/**
 * Checks each page of the docs and its links. Then, in projects that have the built package, it compiles every
 * TypeScript block on each major of Effect, runs those that are programs, follows the tutorial, and checks the commands and flags.
 */
import { transformSync } from "esbuild"
import assert from "node:assert/strict"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { majors } from "../../scripts/source.mjs"
import { blocks, isPage, makeProject, proseOf } from "./manual.js"
import { checkCommands } from "./manualCommands.js"
import { checkExamples } from "./manualExamples.js"
import { followTutorial } from "./manualTutorial.js"
import { majorOf, root } from "./steps.js"

const docs = fs.readdirSync(join(root, "docs"), { encoding: "utf8", recursive: true })
const pages = ["README.md", ...docs.map((name) => `docs/${name}`)].filter(isPage)
const read = (page: string) => fs.readFileSync(join(root, page), "utf8")
const manual = new Map(pages.map((page) => [page, read(page)]))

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
  [...proseOf(read(page)).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
    .filter(([, path, anchor]) => {
      const target = path === "" ? page : join(dirname(page), path)
      return !fs.existsSync(join(root, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor))
    })
    .map(([link]) => `${page}: ${link}`)
)
assert.deepEqual(broken, [], "links that lead nowhere")

const unlisted = pages.slice(1).filter((page) => !read("README.md").includes(`(${page})`))
assert.deepEqual(unlisted, [], "pages that the README does not list")

const examples = blocks(manual, "ts").map((block) => ({ ...block, major: majorOf(block.code) }))

const unpaired = examples.filter(({ major, page }, index) => {
  const partner = examples[major === 3 ? index + 1 : index - 1]
  return major !== undefined && !(partner?.page === page && partner.major === (major === 3 ? 4 : 3))
})
assert.deepEqual(
  unpaired.map(({ at }) => at),
  [],
  "blocks for one major that have no partner for the other"
)

// In a project without `"type": "module"`, tsx runs a `.ts` file as CommonJS, which has no top-level `await`.
for (const { at, code } of examples) transformSync(code, { loader: "ts", format: "cjs", sourcefile: at })

const link = (path: string) => fs.symlinkSync(root, path)

for (const major of majors) checkExamples(manual, makeProject(major, link), major)
for (const major of majors) followTutorial(makeProject(major, link), major)
checkCommands(manual, makeProject(3, link))
