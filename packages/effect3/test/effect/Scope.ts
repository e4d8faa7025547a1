import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Scope from "effect/Scope"

export * from "effect/Scope"
export { extend as provide } from "effect/Scope"

export const fork = (scope: Scope.Scope) => Scope.fork(scope, ExecutionStrategy.sequential)
