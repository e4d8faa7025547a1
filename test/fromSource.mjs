// For `node --import`: runs a program against the package's source, on the major of Effect in `EFFECT_MAJOR`.
import { register } from "node:module"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { isMainThread } from "node:worker_threads"
import * as Source from "../scripts/source.mjs"

const major = Number(process.env.EFFECT_MAJOR ?? 3)
const home = pathToFileURL(join(Source.homeOf(major), "package.json")).href

export const resolve = (specifier, context, next) => {
  const file = context.parentURL?.includes("/node_modules/") ? undefined : Source.resolve(specifier, major)
  if (file !== undefined) return next(pathToFileURL(file).href, context)
  return specifier.startsWith("#effect/")
    ? next(Source.dependencyOf(specifier), { ...context, parentURL: home })
    : next(specifier, context)
}

// Node runs hooks on a thread of their own, where this module is loaded again.
if (isMainThread) {
  await import("tsx")
  register(import.meta.url)
}
