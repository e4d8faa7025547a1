import * as Struct from "effect/Struct"

export const omit = <S extends object, const K extends keyof S>(self: S, keys: ReadonlyArray<K>): Omit<S, K> =>
  // Effect 3 wants the keys as a tuple that it can see.
  Struct.omit(self, ...(keys as never as [])) as Omit<S, K>
