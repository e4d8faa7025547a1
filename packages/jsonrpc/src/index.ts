export * as Framing from "./Framing.js"
export * as Rpc from "./Rpc.js"
export * as RpcError from "./RpcError.js"
export * as Transport from "./Transport.js"
