#!/bin/sh
# Writes DIR/SHA256SUMS for the binaries and packages in DIR.
set -eu
cd "$1"
if command -v sha256sum >/dev/null; then
	sha256sum robotnode* >SHA256SUMS
else
	shasum -a 256 robotnode* >SHA256SUMS # macOS
fi
