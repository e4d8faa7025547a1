/** Values that break a careless parser. The deep ones are text, since `JSON.stringify` cannot write them. */

export const nested = (open: string, core: string, close: string, depth = 100_000): string =>
  open.repeat(depth) + core + close.repeat(depth)

export const deepArray: string = nested("[", "", "]")

export const deepObject: string = nested('{"a":', "{}", "}")

/** Input schemas, as JSON, by what is wrong with them. */
const schemas: Readonly<Record<string, string>> = {
  deep: nested('{"type":"object","properties":{"a":', "{}", "}}"),
  deepData: `{"type":"object","properties":{"a":{"type":${deepArray},"enum":[${deepArray}],"default":${deepObject}}}}`,
  itself: '{"$ref":"#"}',
  circle: '{"properties":{"a":{"$ref":"#/$defs/b"}},"$defs":{"b":{"anyOf":[{"$ref":"#/properties/a"}]}}}',
  recursive: '{"type":"object","properties":{"a":{"$ref":"#"}}}',
  proto: '{"type":"object","__proto__":{"polluted":1},"properties":{"__proto__":{"$ref":"#/__proto__"}}}'
}

/** The result of a `tools/list`, as JSON: a tool for each of `schemas`, and two named after what every object has. */
export const toolList: string = `{"tools":[${Object.entries({ ...schemas, ["__proto__"]: "{}", constructor: "{}" })
  .map(([name, schema]) => `{"name":"${name}","inputSchema":${schema},"outputSchema":${schema}}`)
  .join()}]}`

/** The result of a `tools/call`, as JSON. */
export const toolResult: string = `{"content":[],"structuredContent":{"__proto__":{"polluted":1},"a":${deepObject}}}`
