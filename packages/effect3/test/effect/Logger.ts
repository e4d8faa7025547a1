import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"

export { make, map, stringLogger as formatLogFmt } from "effect/Logger"

export const layer = (loggers: ReadonlyArray<Logger.Logger<unknown, unknown>>, { mergeWithExisting = false } = {}) =>
  Layer.mergeAll(mergeWithExisting ? Layer.empty : Logger.remove(Logger.defaultLogger), ...loggers.map(Logger.add))
