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

/** Gives a function that makes the runtime of a client's Layer. A program has its platform before it connects to anything. */
export const withPlatform = async ({ Effect, Http, Layer, ManagedRuntime, Services }) => {
  const services = Layer.succeedContext(await Effect.runPromise(Effect.scoped(Layer.build(Services))))
  return (server, layer) => ManagedRuntime.make(Layer.provide(layer, server.url ? Http : services))
}
