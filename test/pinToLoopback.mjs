// Given to `node --import`, this makes a server that would listen on every interface listen on 127.0.0.1 alone.
// It also prints the port, so that the server can be started on port 0.
import { Server } from "node:net"

// Passing a host to `listen` would make binding asynchronous, and some servers read their address straight after it.
const bind = Server.prototype._listen2
if (typeof bind !== "function") throw new Error("This version of Node cannot be pinned to loopback")

Server.prototype._listen2 = function (address, port, family, ...rest) {
  if (family === -1) return bind.call(this, address, port, family, ...rest)
  this.once("listening", () => process.stdout.write(`listening on 127.0.0.1:${this.address().port}\n`))
  return bind.call(this, "127.0.0.1", port, 4, ...rest)
}
