import type { Effect } from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Scope from "effect/Scope"

export { addFinalizer, close, type CloseableScope as Closeable, extend as provide, make, Scope } from "effect/Scope"

export const fork = (
  scope: Scope.Scope,
  strategy: "sequential" | "parallel" = "sequential"
): Effect<Scope.CloseableScope> =>
  Scope.fork(scope, strategy === "parallel" ? ExecutionStrategy.parallel : ExecutionStrategy.sequential)
