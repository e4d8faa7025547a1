#!/usr/bin/env node
/** The entry point. It loads the rest only if there is more to do than to print the version. */
import Module from "node:module"
import { homedir } from "node:os"
import { isAbsolute, join } from "node:path"

/** Filled in by the bundler. */
declare const VERSION: string

/** Node 22.8 and later keep compiled code. Their default folder is in `/tmp`, where another user could make it first. */
const keepCompiledCode = () => {
  if (!("enableCompileCache" in Module) || typeof Module.enableCompileCache !== "function") return
  const chosen = process.env[process.platform === "win32" ? "LOCALAPPDATA" : "XDG_CACHE_HOME"] ?? ""
  Module.enableCompileCache(join(isAbsolute(chosen) ? chosen : join(homedir(), ".cache"), "effect-mcp-client/compiled"))
}

const args = process.argv.slice(2)

const run = async () => {
  keepCompiledCode()
  const { start } = await import("./process.js")
  start(args, VERSION)
}

// If the write fails, `main` tries it again, and reports that as it does for any output.
if (args.length === 1 && args[0] === "--version") process.stdout.once("error", run).write(`${VERSION}\n`)
else await run()
