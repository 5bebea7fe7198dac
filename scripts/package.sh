#!/usr/bin/env bash
# Builds .deb files in dist/ (or in $DIST), for the Linux targets of cross-build.sh.
# `make package` installs nfpm and runs this.
#
#   package.sh [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."

export DIST=${DIST:-dist}
VERSION=$(scripts/version.sh)
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || echo 1)}
export VERSION SOURCE_DATE_EPOCH
[ $# -gt 0 ] || set -- arm64 armv7 armv6 amd64
scripts/cross-build.sh "$@"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for target; do
	scripts/stage.sh "$DIST/robotnode-linux-$target" "$scratch/$target"
	# Raspberry Pi OS calls ARMv6 armhf, as Debian does ARMv7, so only the file's name tells them apart.
	ROOT=$scratch/$target ARCH=${target/armv[67]/armhf} "${NFPM:-nfpm}" package --config packaging/nfpm.yaml \
		--packager deb --target "$DIST/robotnode_${VERSION}_$target.deb"
done
scripts/checksums.sh "$DIST"
