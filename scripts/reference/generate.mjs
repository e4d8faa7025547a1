// Writes the API reference from the doc comments: Effect 3's to `reference/`, and Effect 4's to `reference/v4/`.
//
// It fails on a broken link, on an export or an option with no doc comment, and on a public type that mentions one that
// is not exported. Mark such a type `@inline` to have it spelled out, export it, or list it in `unexported` below.
//
// TypeDoc needs TypeScript 5, so this folder has its own lockfile.
import { join } from "node:path"
import { Application, Converter, ReflectionKind, TSConfigReader } from "typedoc"
import { majors, modules, root } from "../source.mjs"
import { linkNames } from "./links.mjs"
import { describeModules, tidy } from "./tidy.mjs"

/** Types that a program has no reason to name. */
const unexported = [
  // These work out a call's arguments or its result from other types.
  "Arguments",
  "Input",
  "Outcomes",
  // Each of these is used only through an exported alias, whose comment says what it holds.
  "AnyServer",
  "AsToolkit",
  "Configurable",
  "Dynamic",
  "Listed",
  "Messages",
  "Shapes",
  // Services that a Layer of `node` provides, and that only the library uses.
  "Confinement",
  "WithTls",
  // The body of the exported `Peer`, under the same name.
  "Peer"
]

/** Our aliases for Schema types of Effect's. */
const aliases = { 3: ["Union"], 4: ["AnyCodec"] }

/** TypeDoc can ask for a comment on every property or on none, and most of the protocol's fields need none. */
const checkOptions = (project, logger) => {
  for (const type of project.getReflectionsByKind(ReflectionKind.Interface)) {
    if (!/(Options|Limits|Settings|Shutdown)$/.test(type.name)) continue
    for (const option of type.children ?? []) {
      if (!option.hasComment()) logger.warn(`The option ${option.getFriendlyFullName()} has no doc comment`)
    }
  }
}

const generate = async (major) => {
  const base = major === 4 ? "effect-mcp-client/v4" : "effect-mcp-client"
  const app = await Application.bootstrap(
    {
      name: `effect-mcp-client on Effect ${major}`,
      entryPoints: [...modules.values()],
      tsconfig: join(root, major === 4 ? "packages" : "packages/effect3", "tsconfig.json"),
      // `npm run check` does this, in a fraction of the time.
      skipErrorChecking: true,
      readme: "none",
      disableSources: true,
      excludeExternals: true,
      includeHierarchySummary: false,
      sort: ["source-order"],
      useFirstParagraphOfCommentAsSummary: true,
      validation: { invalidLink: true, notDocumented: true, notExported: true },
      requiredToBeDocumented: ["Module", "Class", "Interface", "TypeAlias", "Variable", "Function"],
      intentionallyNotExported: [...unexported, ...aliases[major]],
      logLevel: "Warn"
    },
    [new TSConfigReader()]
  )
  describeModules(app, base)
  app.converter.on(Converter.EVENT_RESOLVE_END, ({ project }) => {
    tidy(project, major)
    linkNames(project, app.logger)
  })

  const project = await app.convert()
  if (project === undefined) return false
  app.validate(project)
  checkOptions(project, app.logger)
  const folder = join(root, "reference", major === 4 ? "v4" : "")
  await app.generateDocs(project, folder)
  console.log(`Effect ${major}: ${join(folder, "index.html")}`)
  return !app.logger.hasErrors() && !app.logger.hasWarnings()
}

// Effect 3 goes first, since writing a folder empties it.
for (const major of majors) if (!(await generate(major))) process.exitCode = 1
