#!/usr/bin/env bash
# Runs the tests of this folder beside a GNOME Keyring of their own. Start it under `dbus-run-session`.
set -euo pipefail
folder=$(mktemp -d)
export XDG_DATA_HOME=$folder XDG_RUNTIME_DIR=$folder
printf password | HOME=$folder gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null 2>&1 &
trap 'kill $! || true; rm -rf "$folder"' EXIT
# A call that came sooner would have D-Bus start a second keyring, which is locked.
for _ in $(seq 100); do
  dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames | grep -q freedesktop.secrets && break
  sleep 0.1
done
npx vitest run --project='desktop*' "$@"
