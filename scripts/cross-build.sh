#!/usr/bin/env bash
# Builds static, reproducible binaries and their checksums in dist/ (or in $DIST).
#
#   cross-build.sh [TARGET...]
#
# The targets are arm64, armv7, armv6 and amd64, which are Linux and the default,
# and darwin-arm64 and darwin-amd64.
set -euo pipefail
cd "$(dirname "$0")/.."

max_bytes=16000000
dist=${DIST:-dist}
version=$(scripts/version.sh)
[ $# -gt 0 ] || set -- arm64 armv7 armv6 amd64
mkdir -p "$dist"

# To fit the limit: no HTTP/2, which WebSockets do not use, and no inlining in the
# large libraries that the control loop and the planner never call.
flags=(-trimpath -buildvcs=false -tags nethttpomithttp2)
for cold in net/http/... crypto/tls crypto/x509 encoding/xml text/... html/... go/... regexp/... \
	github.com/{alecthomas,modelcontextprotocol,pelletier,segmentio,yosida95}/... golang.org/x/{net,oauth2,text}/...; do
	flags+=("-gcflags=$cold=-l")
done

for target; do
	case $target in
	arm64 | amd64) name=linux-$target platform=(GOOS=linux GOARCH="$target") ;;
	armv6 | armv7) name=linux-$target platform=(GOOS=linux GOARCH=arm GOARM="${target#armv}") ;;
	darwin-arm64 | darwin-amd64) name=$target platform=(GOOS=darwin GOARCH="${target#darwin-}") ;;
	*)
		echo "cross-build: no target '$target'; use arm64, armv7, armv6, amd64, darwin-arm64 or darwin-amd64" >&2
		exit 2
		;;
	esac
	binary=$dist/robotnode-$name
	env CGO_ENABLED=0 GOAMD64=v1 GOARM64=v8.0 "${platform[@]}" go build "${flags[@]}" \
		-ldflags "-s -w -funcalign=16 -X github.com/robotnode/robotnode/daemon.Version=$version" -o "$binary" ./cmd/robotnode
	bytes=$(($(wc -c <"$binary")))
	echo "Built robotnode $version for $name: $bytes bytes"
	if [[ $name == linux-* && $bytes -ge $max_bytes ]]; then
		echo "cross-build: $binary must stay under $max_bytes bytes" >&2
		exit 1
	fi
done

scripts/checksums.sh "$dist"
