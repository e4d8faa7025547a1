/**
 * The few declarations that a module has at its top, if it uses them. Their names start in lower case, which no
 * generated name does.
 */

/** The filters that are written alike for both majors. */
export const commonHelpers = {
  otherProperties: `const otherProperties = <A>(listed: ReadonlyArray<string>, schema: Schema.Schema<A>) => (object: object) =>
  Object.entries(object).every(([key, value]) => listed.includes(key) || Schema.is(schema)(value)) ||
  "has an additional property of the wrong type"`,
  uniqueItems: `const uniqueItems = (items: ReadonlyArray<unknown>) => {
  const sorted = (_key: string, value: unknown) =>
    typeof value === "object" && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value
  return new Set(items.map((item) => JSON.stringify(item, sorted))).size === items.length || "must not repeat an item"
}`,
  isDate: String.raw`const isDate = (text: string) => /^\d{4}-\d\d-\d\d$/.test(text) || "must be a date such as 2030-01-31"`,
  isTime: String.raw`const isTime = (text: string) =>
  /^\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i.test(text) || "must be a time such as 09:30:00Z"`,
  isDateTime: String.raw`const isDateTime = (text: string) =>
  /^\d{4}-\d\d-\d\d[T\s]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i.test(text) ||
  "must be a date and time such as 2030-01-31T09:30:00Z"`,
  isEmail: String.raw`const isEmail = (text: string) => /^.+@[^\s@]+$/.test(text) || "must be an email address"`,
  isUri: String.raw`const isUri = (text: string) => /^[a-z][a-z\d+.-]*:\S*$/i.test(text) || "must be an absolute URI"`,
  isUuid: String.raw`const isUuid = (text: string) => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text) || "must be a UUID"`,
  isIpv4: String.raw`const isIpv4 = (text: string) => /^\d{1,3}(\.\d{1,3}){3}$/.test(text) || "must be an IPv4 address"`
} as const

export const presentHelper = `const present = (value: unknown) => value !== undefined || "is missing"`

export interface Helpers<Name extends string> {
  readonly has: (name: string) => name is Name
  /** Has a helper declared, and gives its name, called with the argument if there is one. */
  readonly use: (name: Name, argument?: string) => string
  /** Those that were used, in the order of the table. */
  readonly declarations: () => ReadonlyArray<string>
}

export const makeHelpers = <Name extends string>(table: Readonly<Record<Name, string>>): Helpers<Name> => {
  const used = new Set<string>()
  return {
    has: (name): name is Name => name in table,
    use: (name, argument) => {
      used.add(name)
      return argument === undefined ? name : `${name}(${argument})`
    },
    declarations: () => Object.entries<string>(table).flatMap(([name, source]) => (used.has(name) ? [source] : []))
  }
}
