/** The `io.modelcontextprotocol/skills` extension: instructions for an agent, served as resources. */
import * as Schema from "#effect/Schema"
import { object } from "./hints.js"

/** A file of a skill, with the facts that its content is checked against. */
export interface SkillResource {
  readonly uri: string
  /** `sha256:` and the hash of the file's bytes in hexadecimal. */
  readonly digest: string
  /** In bytes. */
  readonly size: number
}
export const SkillResource: Schema.Codec<SkillResource> = object({
  uri: Schema.String,
  digest: Schema.String,
  size: Schema.Number
})

/** An entry in a server's list of skills. It describes the files and holds none of their content. */
export interface Skill {
  /** Where its `SKILL.md` is. This identifies the skill; names can repeat. */
  readonly uri: string
  /** The YAML at the head of `SKILL.md`, as JSON. */
  readonly frontmatter: { readonly name: string; readonly description: string; readonly [key: string]: unknown }
  /** Every file, `SKILL.md` included, or `dynamic` when they are made on demand and cannot be checked. */
  readonly resources: ReadonlyArray<SkillResource> | "dynamic"
}
export const Skill: Schema.Codec<Skill> = object({
  uri: Schema.String,
  frontmatter: object({ name: Schema.String, description: Schema.String }),
  resources: Schema.Union([Schema.Array(SkillResource), Schema.Literal("dynamic")])
})
