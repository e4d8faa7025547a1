import type { PlatformError } from "effect/PlatformError"

/** Such as `NotFound` or `BadArgument`. */
export const reasonOf = (error: PlatformError): string => error.reason._tag
