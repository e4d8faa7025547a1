export { Path } from "@effect/platform/Path"
