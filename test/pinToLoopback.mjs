// Given to `node --import`, this makes a server that would listen on every interface listen on 127.0.0.1 alone.
// It also prints the port, so that the server can be started on port 0.
import { Server } from "node:net"

// oxlint-disable-next-line typescript/unbound-method -- it is applied to its server below
const { listen } = Server.prototype

Server.prototype.listen = function (first, ...rest) {
  const options = typeof first === "object" ? first : { port: Number(first) }
  this.once("listening", () => process.stdout.write(`listening on 127.0.0.1:${this.address().port}\n`))
  return listen.call(this, { ...options, host: "127.0.0.1" }, ...rest.filter((one) => typeof one === "function"))
}
