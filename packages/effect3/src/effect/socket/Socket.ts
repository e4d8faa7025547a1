export {
  CloseEvent,
  layerWebSocketConstructorGlobal,
  Socket,
  type SocketError,
  WebSocket,
  WebSocketConstructor
} from "@effect/platform/Socket"
