#!/bin/sh
# Prints this checkout's version, in a form that dpkg orders rightly: 1.2.0 at the
# tag v1.2.0, and 1.2.0+3.gabc1234 three commits later. VERSION overrides it.
set -eu
cd "$(dirname "$0")/.."

if [ -n "${VERSION:-}" ]; then
	version=$VERSION
elif [ ! -e .git ]; then
	version=0.0.0
elif version=$(git describe --tags --match 'v[0-9]*' --abbrev=7 --dirty=+dirty 2>/dev/null); then
	version=$(echo "$version" | sed -E 's/-([0-9]+)-g/+\1.g/')
else
	version=0.0.0+$(git rev-list --count HEAD).g$(git describe --always --exclude '*' --abbrev=7 --dirty=+dirty)
fi

case ${version#v} in
[!0-9]* | *[!0-9A-Za-z.+~-]* | '')
	echo "version: '$version' is not a version such as 1.2.0; correct VERSION, or unset it" >&2
	exit 2
	;;
esac
echo "${version#v}"
