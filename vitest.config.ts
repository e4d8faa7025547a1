import { defineConfig } from "vitest/config"

// Many tests wait for processes, so there is one worker more than a small machine has cores.
export default defineConfig({ test: { maxWorkers: 3, minWorkers: 1, silent: "passed-only" } })
