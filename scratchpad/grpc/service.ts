/** The gRPC service that both sides know. MCP defines none, so this one carries its JSON-RPC frames as they are. */
import protobuf from "protobufjs"

const { root } = protobuf.parse(`
  syntax = "proto3";

  // The server sends its headers as soon as it has accepted the call.
  service Mcp { rpc Connect(stream Frames) returns (stream Frames); }

  message Frames { repeated string json = 1; }
`)

const Frames = root.lookupType("Frames")

export const connectPath = "/Mcp/Connect"

export const encode = (json: ReadonlyArray<string>): Buffer => Buffer.from(Frames.encode({ json }).finish())

/** Throws if the bytes are no `Frames` message. */
export const decode = (bytes: Uint8Array): ReadonlyArray<string> =>
  Frames.toObject(Frames.decode(bytes), { arrays: true }).json
