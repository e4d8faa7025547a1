export * as FakeProcess from "./FakeProcess.js"
