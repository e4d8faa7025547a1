/** Parameters for a seeded property test. `FUZZ_SCALE` multiplies the runs, and `FUZZ_SEED` picks other inputs. */
export const fuzz = (runs: number) => ({
  seed: Number(process.env.FUZZ_SEED ?? 1),
  numRuns: runs * Number(process.env.FUZZ_SCALE ?? 1)
})
