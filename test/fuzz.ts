const scale = Number(process.env.FUZZ_SCALE ?? 1)

/** Parameters for a seeded property test. `FUZZ_SCALE` multiplies the runs, and `FUZZ_SEED` picks other inputs. */
export const fuzz = (runs: number) => ({ seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: runs * scale })

/** The time limit of a test whose runs are slow. It grows with them. */
export const slowLimit = Math.max(600_000, 180_000 * scale)
