import type { HttpServer } from "effect/http/HttpServer"

/** Where a server listens, unless that is a Unix socket. */
export const tcpAddressOf = ({
  address
}: HttpServer["Service"]): { readonly hostname: string; readonly port: number } | undefined =>
  address._tag === "UnixPathAddress" ? undefined : { hostname: String(address.address), port: address.port }
