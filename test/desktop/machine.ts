import { afterAll, expect } from "vitest"
import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"

export const inRepo = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url))
export const probe = inRepo("test/desktop/probe.mjs")
export const reference = (name: string) => inRepo(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`)

const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "desktop-")))
afterAll(() => fs.rmSync(root, { recursive: true }))

/** A new folder with these files. */
export const folderWith = (files: Record<string, string | object> = {}) => {
  const folder = fs.mkdtempSync(join(root, "case-"))
  for (const [file, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, file)), { recursive: true })
    const text = typeof content === "string" ? content : JSON.stringify(content)
    fs.writeFileSync(join(folder, file), text.replaceAll("ROOT", folder))
  }
  return folder
}

/** The processes whose command line has this text. */
export const running = (text: string) => spawnSync("pgrep", ["-af", text], { encoding: "utf8" }).stdout

export const eventually = (check: () => unknown) => expect.poll(check, { timeout: 20_000 })
