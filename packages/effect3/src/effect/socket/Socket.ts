export { CloseEvent, Socket, type SocketError, WebSocket, WebSocketConstructor } from "@effect/platform/Socket"
