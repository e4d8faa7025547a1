/** All that differs between a module for Effect 3 and one for Effect 4. Each function takes and gives source. */
import type { Check } from "./checks.js"
import type { Primitive } from "./text.js"

export type Major = 3 | 4

/** What a Struct does with a property that it does not list. Inside one that refuses or keeps them, none is dropped. */
export type Excess = "drop" | "refuse" | "keep"

/** Made anew for each module, since it notes which helpers are used. */
export interface Syntax {
  /** Where `McpTool` is imported from. */
  readonly toolModule: string
  /** The declarations of the helpers that have been used so far. */
  readonly helpers: () => ReadonlyArray<string>
  /** The type of a Schema for a type. */
  readonly schemaType: (type: string) => string
  readonly checked: (source: string, checks: ReadonlyArray<Check>) => string
  readonly literals: (values: ReadonlyArray<Primitive>) => string
  readonly union: (members: ReadonlyArray<string>) => string
  readonly tuple: (elements: ReadonlyArray<string>, rest: string | undefined) => string
  readonly optionalElement: (source: string) => string
  readonly record: (value: string) => string
  /** `outer` holds for what is around it. */
  readonly struct: (fields: string, excess: Excess, outer: Excess) => string
  /** A Struct that has any other properties in its type. */
  readonly structWithRest: (fields: string) => string
  /** A Schema that has others inside it, this many levels into its declaration. */
  readonly nested: (source: string, depth: number) => string
  /** A required property that takes anything. It must refuse `undefined`, which JSON would leave out. */
  readonly present: (source: string) => string
  /** A required literal whose key or value is a name that every object inherits. */
  readonly inheritedName: (source: string) => string
  /** An array or union whose members were written to keep other properties. */
  readonly keepInside: (source: string) => string
  /** A named Schema that would drop other properties, where it must keep them. */
  readonly keepReference: (source: string, outer: Excess) => string
}
