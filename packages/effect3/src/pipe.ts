import type { PlatformError } from "@effect/platform/Error"
import type { File } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type { Option } from "effect/Option"

/** The next bytes of a pipe. The platform always reads at a position, which a pipe refuses unless it is -1. */
export const readPipe = (pipe: File, size: number): Effect.Effect<Option<Uint8Array>, PlatformError> =>
  Effect.zipRight(pipe.seek(-1, "start"), pipe.readAlloc(size))
