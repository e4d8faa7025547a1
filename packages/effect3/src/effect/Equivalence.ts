export { type Equivalence, strict as strictEqual } from "effect/Equivalence"
