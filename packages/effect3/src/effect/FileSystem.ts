export { FileSystem } from "@effect/platform/FileSystem"
