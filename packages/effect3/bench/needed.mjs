// What a program on Effect 3 loads in any case to talk to a process.
import "@effect/platform-node/NodeCommandExecutor"
import "@effect/platform-node/NodeFileSystem"
import "@effect/platform/Command"
import "effect/Effect"
import "effect/Layer"
import "effect/Schema"
import "effect/Stream"
