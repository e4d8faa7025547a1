// The suite imports `globSync` from "fs", which Node 20 lacks and client runs never call. Given to `node --import`,
// this file registers itself as a resolve hook that supplies the name.
import * as fs from "node:fs"
import { register } from "node:module"
import { isMainThread } from "node:worker_threads"

const shim = `export * from "node:fs"; export { default } from "node:fs"; export const globSync = undefined`

export const resolve = (specifier, context, next) =>
  specifier === "fs" && context.parentURL?.includes("/@modelcontextprotocol/conformance/dist/")
    ? { url: `data:text/javascript,${encodeURIComponent(shim)}`, shortCircuit: true }
    : next(specifier, context)

if (isMainThread && !("globSync" in fs)) register(import.meta.url)
