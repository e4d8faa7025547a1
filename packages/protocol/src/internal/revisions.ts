import type { ProtocolVersion } from "./schema/lifecycle.js"

export const statelessVersion = "2026-07-28"

/** Newest first. */
export const handshakeVersions = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"] as const

export type HandshakeVersion = (typeof handshakeVersions)[number]

export const versions: ReadonlyArray<ProtocolVersion> = [statelessVersion, ...handshakeVersions]
