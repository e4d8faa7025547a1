// Code mode, in which a model writes a script that calls tools. It needs the package `quickjs-emscripten`.
export * as McpCodeMode from "./McpCodeMode.js"
