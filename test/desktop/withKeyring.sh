#!/usr/bin/env bash
# Runs a command on a D-Bus of its own, which starts an unlocked GNOME Keyring whenever none is running.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
export XDG_DATA_HOME=$folder XDG_RUNTIME_DIR=$folder
mkdir -p "$folder/dbus-1/services"
cat >"$folder/dbus-1/services/org.freedesktop.secrets.service" <<END
[D-BUS Service]
Name=org.freedesktop.secrets
Exec=/bin/sh -c "printf password | HOME=$folder gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null 2>&1"
END
dbus-run-session -- "$@"
