/** The watchdog's program, in POSIX `sh`, and the lines that it reads. */
import * as Duration from "#effect/Duration"
import type { Graces } from "./shutdown.js"

/**
 * Its argument is the host's id. It takes only a process whose parent is the host, and only if it is itself a child of
 * the host, since an id means nothing on another machine. It echoes each id that it has dealt with. Its input ends
 * when the host does, however that happens, and it then signals each group that is still there.
 *
 * An id cannot be reused while its group has a member, and a group that is seen to be gone is not signalled again.
 */
export const script: string = `# effect-mcp-client watchdog
host=$1 plans=
[ "$PPID" = "$host" ] && cd / || exit
trap '' PIPE
exec 2>/dev/null
isOurs() {
  if read -r stat <"/proc/$1/stat"; then set -- \${stat##*)}; else set -- - $(ps -o ppid= -p "$1"); fi
  [ "$2" = "$host" ]
}
signalAfter() {
  ticks=$2
  while kill -s 0 -- "-$1"; do
    [ $((ticks -= 1)) -ge 0 ] || { kill -s "$3" -- "-$1"; return; }
    sleep 0.1
  done
  return 1
}
while read -r id steps; do
  kept=
  for plan in $plans; do [ "\${plan%%,*}" = "$id" ] || kept="$kept $plan"; done
  plans=$kept
  [ "$steps" ] && isOurs "$id" && plans="$plans $id,$steps"
  echo "$id"
done
for plan in $plans; do
  (IFS=,; set -- $plan; signalAfter "$1" "$2" "$3" && signalAfter "$1" "$4" KILL) &
done
wait`

const ticks = (grace: Duration.Input): number => Math.min(Math.ceil(Duration.toMillis(grace) / 100), 2 ** 31 - 1)

/** Asks for a group to be ended with the host. */
export const watch = (pid: number, { stdinGrace, termGrace, termSignal }: Graces): string =>
  `${pid} ${ticks(stdinGrace)},${termSignal.slice("SIG".length)},${ticks(termGrace)}`

/** Takes that back. */
export const forget = (pid: number): string => `${pid}`
