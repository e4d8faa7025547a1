import * as Schedule from "effect/Schedule"

export * from "effect/Schedule"

export const upTo = <A, I, R>(schedule: Schedule.Schedule<A, I, R>, { times }: { readonly times: number }) =>
  Schedule.intersect(schedule, Schedule.recurs(times))
