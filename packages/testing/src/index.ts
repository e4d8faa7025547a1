export * as FakeProcess from "./FakeProcess.js"
export * as FakeServer from "./FakeServer.js"
export * as Transcript from "./Transcript.js"
