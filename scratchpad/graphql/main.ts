/** Reads a GraphQL subscription as a Stream. Run it from the project's root: `npx tsx scratchpad/graphql/main.ts` */
import { NodeRuntime, NodeSocket } from "@effect/platform-node"
import { Console, Effect, Schema, Stream } from "effect"
import * as Graphql from "./Graphql.js"
import { countdown, serve } from "./server.js"

const Tick = Schema.Struct({ countdown: Schema.Number })

const program = Effect.gen(function* () {
  const { url } = yield* serve(countdown)
  const graphql = yield* Graphql.connect(url)

  const ticks = graphql.subscribe(Tick, "subscription ($from: Int!) { countdown(from: $from) }", { from: 3 })
  yield* Stream.runForEach(ticks, ({ countdown }) => Console.log(countdown))

  yield* Stream.runDrain(graphql.subscribe(Tick, "subscription { liftoff }")).pipe(
    Effect.catchTag("GraphqlFailed", ({ errors }) => Console.log("refused:", errors[0]?.message))
  )
})

program.pipe(Effect.scoped, Effect.provide(NodeSocket.layerWebSocketConstructor), NodeRuntime.runMain)
