export { SocketServer, SocketServerError } from "@effect/platform/SocketServer"
