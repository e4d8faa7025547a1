/** The platform's services that commands use. `NodeServices.layer` would also build a terminal for each. */
import type { FileSystem } from "#effect/FileSystem"
import * as Layer from "#effect/Layer"
import type { Path } from "#effect/Path"
import type { Spawner } from "#major/process"
import * as NodeChildProcessSpawner from "@effect/platform-node/NodeChildProcessSpawner"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"

export type Platform = Spawner | FileSystem | Path

export const layer: Layer.Layer<Platform> = NodeChildProcessSpawner.layer.pipe(
  Layer.provideMerge(NodeFileSystem.layer),
  Layer.provideMerge(NodePath.layer)
)
