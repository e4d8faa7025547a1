/** Headless Chromium, which is found on PATH or at `CHROMIUM_PATH`. */
import assert from "node:assert/strict"
import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import { chromium } from "playwright-core"

const executablePath =
  process.env.CHROMIUM_PATH ??
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find(existsSync)
assert(executablePath, "Chromium is not on PATH. Install it, or set CHROMIUM_PATH.")

const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

export const launch = () => chromium.launch({ executablePath, args })
