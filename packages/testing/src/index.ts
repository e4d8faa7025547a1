// Fake servers, processes and logins for tests, and transcripts of real servers to replay.
export * as FakeAuthorizationServer from "./FakeAuthorizationServer.js"
export * as FakeHttpClient from "./FakeHttpClient.js"
export * as FakeProcess from "./FakeProcess.js"
export * as FakeServer from "./FakeServer.js"
export * as Transcript from "./Transcript.js"
