import type { HttpServer } from "@effect/platform/HttpServer"

/** Where a server listens, unless that is a Unix socket. */
export const tcpAddressOf = ({
  address
}: HttpServer): { readonly hostname: string; readonly port: number } | undefined =>
  address._tag === "TcpAddress" ? address : undefined
