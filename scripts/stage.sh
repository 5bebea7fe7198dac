#!/usr/bin/env bash
# Lays out under ROOT the files that a package and a deploy both install.
#
#   stage.sh BINARY ROOT
set -euo pipefail
binary=$1 root=$2
source=$(cd "$(dirname "$0")/.." && pwd)
umask 022

put() { # MODE FILE PATH
	mkdir -p "$(dirname "$root/$3")"
	install -m "$1" "$2" "$root/$3"
}

put 755 "$binary" usr/bin/robotnode
put 755 "$source/packaging/manage" usr/lib/robotnode/manage
for file in working.awk robotnode.env; do
	put 644 "$source/packaging/$file" "usr/lib/robotnode/$file"
done
for unit in robotnode.service robotnode-rollback.service; do
	put 644 "$source/packaging/$unit" "usr/lib/systemd/system/$unit"
done
put 644 "$source/packaging/60-robotnode.rules" usr/lib/udev/rules.d/60-robotnode.rules
put 644 "$source/LICENSE" usr/share/doc/robotnode/copyright

completion() { # SHELL PATH
	mkdir -p "$(dirname "$root/$2")"
	env -u GOOS -u GOARCH -u GOARM CGO_ENABLED=0 go -C "$source" run -trimpath ./cmd/robotnode completion "$1" >"$root/$2"
}
completion bash usr/share/bash-completion/completions/robotnode
completion zsh usr/share/zsh/vendor-completions/_robotnode
completion fish usr/share/fish/vendor_completions.d/robotnode.fish

# The list names itself, since it is installed and removed like the rest.
cd "$root"
: >usr/lib/robotnode/files
find usr -type f | LC_ALL=C sort >usr/lib/robotnode/files
