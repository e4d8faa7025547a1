import { defineConfig } from "vitest/config"

// Many tests wait for processes, so there is one worker more than a small machine has cores. The number is fixed because
// Vitest fails a run without isolation when it ends a worker that is already being retired for idleness.
export default defineConfig({ test: { maxWorkers: 3, minWorkers: 3, silent: "passed-only" } })
