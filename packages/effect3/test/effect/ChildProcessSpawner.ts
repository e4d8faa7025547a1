export { CommandExecutor as ChildProcessSpawner } from "@effect/platform/CommandExecutor"
