/** A PostgreSQL server on loopback, with a temporary folder for its data. */
import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { chownSync, mkdtempSync, rmSync } from "node:fs"
import { type AddressInfo, createServer } from "node:net"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"

/** PostgreSQL refuses to run as root. */
const nobody = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined

export const freePort = async () => {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address() as AddressInfo
  await once(server.close(), "close")
  return port
}

/** `bin` is the folder that holds `initdb` and `pg_ctl`. */
export const startPostgres = async (bin: string) => {
  const data = mkdtempSync(join(tmpdir(), "postgres-"))
  if (nobody) chownSync(data, nobody.uid, nobody.gid)
  const run = (program: string, ...args: Array<string>) =>
    execFileSync(resolve(bin, program), ["-D", data, ...args], { ...nobody, cwd: data, timeout: 60_000 })
  const port = await freePort()
  run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off`
  run("pg_ctl", "start", "--log=log.txt", "-o", settings)
  return {
    url: `postgres://test@127.0.0.1:${port}/postgres`,
    stop: () => {
      run("pg_ctl", "stop", "--mode=immediate")
      rmSync(data, { recursive: true })
    }
  }
}
