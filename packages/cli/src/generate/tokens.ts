/** The code of a generated module, without what a formatter may change. */

const token = new RegExp(
  [
    /(?<comment>\/\/.*|\/\*[^]*?\*\/)/,
    /(?<text>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')(?<colon>\s*\??:)?/,
    /\/(?<=[(,=]\s*\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\[\n])+\//,
    /(?<number>\d[\d.]*(?:e[+-]?\d+)?)/,
    /(?:[\w$]|[^\s -~])+|\|\||[^\s(),;|]/
  ]
    .map((part) => part.source)
    .join("|"),
  "g"
)

const tokensIn = (code: string): ReadonlyArray<string> =>
  Array.from(code.matchAll(token)).flatMap(({ 0: whole, groups: { colon, comment, number, text } = {} }) => {
    if (comment !== undefined) return []
    if (text === undefined) return [number === undefined ? whole : String(Number(number))]
    const content = text.slice(1, -1).replace(/\\(.)/g, (escape, char: string) => (`"'`.includes(char) ? char : escape))
    // A property's name means the same with quotes and without.
    return colon === undefined ? [`"${content}"`] : [content, ...colon.trim().split("")]
  })

const imports = /^import .*/gm

/** Leaves out comments, layout, the kind of quotes, separators, parentheses, and the order of imports. */
export const tokensOf = (source: string): ReadonlyArray<string> => [
  ...(source.match(imports) ?? []).map((line) => tokensIn(line).join(" ")).toSorted(),
  ...tokensIn(source.replace(imports, ""))
]
