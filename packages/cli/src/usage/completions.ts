/** A completion script for each shell. It offers the commands, then a command's flags, and otherwise files. */
import { boolean, type Declaration, flagsOf, type Parameter } from "./flags.js"
import { name } from "./help.js"
import { namesOf } from "./suggest.js"

type Script = (all: ReadonlyArray<Declaration>) => ReadonlyArray<string>

const help = boolean("help", "Show the help.")
const common = [boolean("json-stderr", "Write each line of stderr as JSON."), help]
const general = [help, boolean("version", "Print the version."), boolean("completions", "Print a completion script.")]

const quoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`

const bash: Script = (all) => [
  `_${name}() {\n  local word words="${namesOf([...all, ...general]).join(" ")}"`,
  '  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do\n    case $word in',
  ...all.map((one) => `      ${one.name}) words="${namesOf([...flagsOf(one), ...common]).join(" ")}"; break ;;`),
  "    esac\n  done\n  COMPREPLY=()\n  word=${COMP_WORDS[COMP_CWORD]}",
  '  if [[ $word == -* || $words != -* ]]; then COMPREPLY=($(compgen -W "$words" -- "$word")); fi',
  `}\ncomplete -F _${name} -o bashdefault -o default ${name}`
]

const zsh: Script = (all) => {
  const described = (word: string, text: string) => quoted(`${word}:${text}`)
  const offer = (flags: ReadonlyArray<Parameter>) =>
    flags.map((flag) => described(flag.name, flag.description)).join(" ")
  return [
    `#compdef ${name}\n_${name}() {`,
    `  local word offers=(${all.map((one) => described(one.name, one.summary)).join(" ")} ${offer(general)})`,
    "  for word in ${words[2,CURRENT-1]}; do\n    case $word in",
    ...all.map((one) => `      ${one.name}) offers=(${offer([...flagsOf(one), ...common])}); break ;;`),
    "    esac\n  done",
    "  if [[ $PREFIX == -* || $offers[1] != -* ]]; then _describe argument offers; else _files; fi",
    `}\nif [[ $funcstack[1] == _${name} ]]; then _${name} "$@"; else compdef _${name} ${name}; fi`
  ]
}

const fish: Script = (all) => {
  const line = (when: string, offer: string, text: string) =>
    `complete -c ${name} -n '${when}' ${offer} -d ${quoted(text)}`
  const offer = (when: string, flags: ReadonlyArray<Parameter>) =>
    flags.map((flag) => line(when, `-l ${flag.name.slice(2)}${flag.placeholder ? " -r" : ""}`, flag.description))
  return [
    ...all.map((one) => line("__fish_use_subcommand", `-f -a ${one.name}`, one.summary)),
    ...offer("__fish_use_subcommand", general),
    ...all.flatMap((one) => offer(`__fish_seen_subcommand_from ${one.name}`, [...flagsOf(one), ...common]))
  ]
}

export const scripts: ReadonlyMap<string, Script> = new Map(Object.entries({ sh: bash, bash, zsh, fish }))
