/** Making the other side's text safe to show. */
import { stringifyExact } from "./exactJson.js"

/** A pattern that is made at its first use. As a literal, it would load Unicode's tables at each import. */
const anyOf = (flags: string, ...sources: ReadonlyArray<string>): (() => RegExp) => {
  let pattern: RegExp | undefined
  return () => (pattern ??= new RegExp(sources.join("|"), flags))
}

const beyondPlainAscii = /[^\t\n -~]/
const halfCharacter = /[\ud800-\udfff]/gu
const lookAlike = anyOf("gu", String.raw`[^\P{Zs} ]|[\p{Cf}\u2800]`)

// Control characters apart from tab and newline, and what shows as nothing, such as tags and the marks that reorder.
const unprintable = anyOf("gu", String.raw`[^\P{Cc}\t\n]|[\p{Default_Ignorable_Code_Point}\u2028\u2029\ufff9-\ufffb]`)

/**
 * Where one such character shows in the shape of its neighbours: in an emoji, in the scripts from Arabic to Sinhala, in
 * Burmese, Khmer and Mongolian, and in a variant of a Chinese character.
 */
const shaping = anyOf(
  "uy",
  String.raw`(?<=\p{Extended_Pictographic})[\ufe0e\ufe0f]`,
  String.raw`(?<=[\d#*])\ufe0f(?=\u20e3)`,
  String.raw`(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)\u200d(?=\p{Extended_Pictographic})`,
  String.raw`(?<=[\u0620-\u0dff\u1000-\u109f\u1780-\u17b3]|[\u17b6-\u17ff])(?:\u200c|\u200d)`,
  String.raw`(?<=[\u1820-\u18aa])[\u180b-\u180f]`,
  String.raw`(?<=\p{Ideographic})[\ufe00-\ufe02\u{e0100}-\u{e011f}]`,
  // The flags of England, Scotland and Wales are the only ones that are spelled in tags.
  String.raw`(?<=(?=\u{1f3f4}\u{e0067}\u{e0062}(?:\u{e0065}\u{e006e}\u{e0067}|\u{e0073}\u{e0063}\u{e0074}|\u{e0077}\u{e006c}\u{e0073})\u{e007f}).{1,6})`
)

/** As JSON and JavaScript write it, so that a document of either reads back unchanged. */
export const escape = (char: string): string =>
  char.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)

const mapHidden = (text: string, f: (char: string) => string): string =>
  !beyondPlainAscii.test(text)
    ? text
    : text.replace(unprintable(), (char, at: number) => {
        shaping().lastIndex = at
        return shaping().test(text) ? char : f(char)
      })

/** Escapes whatever a terminal would act on or hide, rather than show. */
export const printable = (text: string): string => mapHidden(text.replaceAll("\r\n", "\n"), escape)

/** Without what a person would not see in it, and without half characters. A break of any kind still parts words. */
export const visible = (text: string): string =>
  mapHidden(text.replace(halfCharacter, "\ufffd"), (char) =>
    char === "\r" ? char : "\v\f\x85\u2028\u2029".includes(char) ? "\n" : ""
  )

/** For text that a person compares: it also escapes what only shapes its neighbours, and the look-alikes of a space. */
export const unmistakable = (text: string): string => text.replace(unprintable(), escape).replace(lookAlike(), escape)

/** The first `length` code units, or one fewer: half a character prints as garbage, and providers reject it. */
export const startOf = (text: string, length: number): string =>
  text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, "")

/** The start of a text. It is a copy: an engine's slice would keep the whole of a large frame alive. */
export const excerpt = (text: string, length = 200): string =>
  text.length <= length ? text : [...startOf(text, length).split(""), "…"].join("")

/** A name or the like, short and in quotes, to stand in a sentence. */
export const quote = (text: string): string => `"${printable(excerpt(text, 60))}"`

/** The start of any value, as JSON, to stand in a sentence. */
export const jsonExcerpt = (value: unknown): string => printable(excerpt(stringifyExact(value) ?? "nothing", 120))

/** A secret shorter than this is left alone: masking it would garble ordinary text and hide nothing. */
const shortestSecret = 4

export const redacted = "<redacted>"

/** Each secret as it is, JSON-escaped, and encoded as in a form or a URL, with the longest first. */
export const formsOf = (secrets: Iterable<string>): ReadonlyArray<string> =>
  [...secrets]
    .filter((secret) => secret.length >= shortestSecret)
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      new URLSearchParams({ s: secret }).toString().slice(2),
      // It throws on half of a surrogate pair.
      encodeURIComponent(secret.replace(halfCharacter, "\ufffd"))
    ])
    .toSorted((a, b) => b.length - a.length)
    .filter((form, at, all) => form !== all[at - 1])

export const maskForms = (text: string, forms: ReadonlyArray<string>): string =>
  forms.reduce((masked, form) => (masked.length < form.length ? masked : masked.replaceAll(form, redacted)), text)

export const mask = (text: string, secrets: Iterable<string>): string => maskForms(text, formsOf(secrets))
