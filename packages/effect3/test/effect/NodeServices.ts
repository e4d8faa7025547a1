export { layer, type NodeContext as NodeServices } from "@effect/platform-node/NodeContext"
