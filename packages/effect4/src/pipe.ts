import type { Effect } from "effect/Effect"
import type { File } from "effect/FileSystem"
import type { Option } from "effect/Option"
import type { PlatformError } from "effect/PlatformError"

/** The next bytes of a pipe. */
export const readPipe = (pipe: File, size: number): Effect<Option<Uint8Array>, PlatformError> => pipe.readAlloc(size)
