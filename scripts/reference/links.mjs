// Comments name other exports in plain backticks, which read well in an editor. Here those names become links.
import { ReflectionKind } from "typedoc"

const moduleOf = (reflection) => (reflection.kindOf(ReflectionKind.Module) ? reflection : moduleOf(reflection.parent))

const exportOf = (module, name) => module.children?.find((child) => child.name === name)

/** Links `Module`, `Module.export`, an error, and a type of the same module. A `Module.export` must exist. */
export const linkNames = (project, logger) => {
  const modules = new Map(project.children.map((module) => [module.name.split("/").at(-1), module]))
  const classes = new Map(project.getReflectionsByKind(ReflectionKind.Class).map((one) => [one.name, one]))

  const link = (owner, part) => {
    const [, name, member] = (part.kind === "code" && /^`([A-Z]\w+)(?:\.(\w+))?`$/.exec(part.text)) || []
    if (name === undefined || (member !== undefined && !modules.has(name))) return part
    const target = member
      ? exportOf(modules.get(name), member)
      : (exportOf(moduleOf(owner), name) ?? modules.get(name) ?? classes.get(name))
    if (member && !target)
      logger.warn(`The comment of ${owner.getFriendlyFullName()} names ${part.text}, which is not exported`)
    return target && target !== owner
      ? { kind: "inline-tag", tag: "@linkcode", text: part.text.slice(1, -1), target }
      : part
  }

  for (const owner of Object.values(project.reflections)) {
    if (owner.comment && owner !== project)
      owner.comment.summary = owner.comment.summary.map((part) => link(owner, part))
  }
}
