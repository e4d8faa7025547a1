import type { PlatformError } from "@effect/platform/Error"

/** Such as `NotFound` or `BadArgument`. */
export const reasonOf = (error: PlatformError): string => (error._tag === "SystemError" ? error.reason : error._tag)
