/** The official conformance suite, as a program that listens only on loopback. */
import { execFile } from "node:child_process"
import { fileURLToPath } from "node:url"

export interface Check {
  readonly id: string
  readonly status: string
  readonly description: string
  readonly errorMessage?: string
}

export const modern = "2026-07-28"
const near = (path: string) => new URL(path, import.meta.url)
export const suite = (path: string) =>
  fileURLToPath(near(`../../node_modules/@modelcontextprotocol/conformance/${path}`))
const preloads = ["./globSync.mjs", "../pinToLoopback.mjs"].flatMap((path) => ["--import", near(path).href])

export const conformance = (...args: ReadonlyArray<string>) =>
  new Promise<{ readonly ok: boolean; readonly output: string }>((resolve) => {
    const options = { timeout: 120_000, maxBuffer: 64 * 1024 * 1024 }
    execFile(process.execPath, [...preloads, suite("dist/index.js"), ...args], options, (error, stdout, stderr) =>
      resolve({ ok: error === null, output: stdout + stderr })
    )
  })
