// What a program on Effect 4 loads in any case to talk to a process.
import "@effect/platform-node/NodeChildProcessSpawner"
import "@effect/platform-node/NodeFileSystem"
import "effect/Effect"
import "effect/Layer"
import "effect/process/ChildProcess"
import "effect/Schema"
import "effect/Stream"
