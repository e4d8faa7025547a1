export { dedupeWith, ensure, getEquivalence as makeEquivalence } from "effect/Array"
