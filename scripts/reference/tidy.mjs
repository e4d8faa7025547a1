// Makes TypeDoc's model show what a user sees: import paths in place of files, and no private part of a type.
import { Comment, Converter, MinimalSourceFile, ReferenceType, ReflectionKind } from "typedoc"
import { modules } from "../source.mjs"

const paths = new Map(Array.from(modules, ([path, file]) => [file.replaceAll("\\", "/"), path]))

/** Names each module by its import path, and describes it by the comment that opens its file. */
export const describeModules = (app, base) =>
  app.converter.on(Converter.EVENT_CREATE_DECLARATION, (context, module) => {
    if (!module.kindOf(ReflectionKind.Module)) return
    const { fileName, text } = context.getSymbolFromReflection(module).declarations[0]
    module.name = `${base}/${paths.get(fileName)}`.replace(/\/index$/, "")
    const [, block, lines] = /^(?:\/\*\*(.*?)\*\/|((?:\/\/[^\n]*\n)+))/s.exec(text) ?? []
    const header = (block ?? lines)?.replace(/^( \*|\/\/) ?/gm, "")
    if (header === undefined) return
    const { content } = app.converter.parseRawComment(new MinimalSourceFile(header, fileName), context.project.files)
    module.comment = new Comment(content)
  })

const twinOf = (one) => one.parent.children.find((other) => other !== one && other.name === one.name)

const isHidden = (one) =>
  // What a value keeps under `[Opaque]` is no part of the API, and a key that begins with `~` is only for the compiler.
  (one.kindOf(ReflectionKind.Property) && (one.name === "[Opaque]" || one.name.startsWith("~"))) ||
  // Nobody constructs a service's tag.
  (one.kindOf(ReflectionKind.Constructor) && one.signatures?.[0].parameters?.[0]?.name === "_") ||
  // Where only an interface is exported, TypeDoc shows the Schema of the same name as an alias.
  (one.kindOf(ReflectionKind.TypeAlias) && twinOf(one)?.kindOf(ReflectionKind.Interface))

/** The shared source uses Effect 4's names, and on Effect 3 these are aliases of ours. */
const effect3Names = { Service: "Tag", Literals: "Literal" }

export const tidy = (project, major) => {
  for (const one of Object.values(project.reflections).filter(isHidden)) project.removeReflection(one)
  for (const one of Object.values(project.reflections)) {
    // A base that has no page would be shown as its source text, which for an error is its whole Schema.
    for (const key of ["inheritedFrom", "overwrites"]) if (one[key]?.reflection === undefined) delete one[key]
    delete one.typeHierarchy
    delete one.extendedTypes
    if (!one.kindOf(ReflectionKind.Parameter)) delete one.defaultValue
    if (one.name === "__namedParameters") one.name = "options"
  }
  for (const value of project.getReflectionsByKind(ReflectionKind.Variable)) {
    // A type and its Schema share a name, and one comment.
    value.comment ??= twinOf(value)?.comment?.clone()
    const name = major === 3 ? effect3Names[value.type.name] : undefined
    if (name === undefined) continue
    const { typeArguments } = value.type
    value.type = Object.assign(ReferenceType.createBrokenReference(name, project, "effect"), { typeArguments })
  }
}
