/** The face in `promises.mjs`, for a client on either version of Effect. Its loops are fibers, as a user's would be. */
export const fromEffects = (Effect, { call, close, list }) => ({
  calls: ({ args, check, concurrency, count, name }) => {
    let next = 0
    const loop = Effect.gen(function* () {
      while (next < count) {
        const n = next++
        check(yield* call(name, args(n)), n)
      }
    })
    return Effect.runPromise(Effect.all(Array(concurrency).fill(loop), { concurrency: "unbounded" }))
  },
  list: () => Effect.runPromise(Effect.map(list(), (tools) => tools.length)),
  close
})
