#!/usr/bin/env bash
# Builds the release archives and their checksums in dist/.
# Usage: scripts/release.sh VERSION [OS/ARCH...]
set -euo pipefail

if [[ ! ${1:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
	echo "usage: $0 VERSION [OS/ARCH...], with a version such as v0.1.0" >&2
	exit 2
fi
version=$1
shift
[[ $# -gt 0 ]] || set -- {linux,darwin,windows}/{amd64,arm64}

cd "$(dirname "$0")/.."
dist=${DIST:-$PWD/dist}
mkdir -p "$dist"
dist=$(cd "$dist" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

archives=()
for target; do
	os=${target%/*} arch=${target#*/}
	name=fixlife_${version#v}_${os}_$arch
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/$name/" ./cmd/fixlife
	tar -chf - README.md CHANGELOG.md fixlife.schema.json docs rewrites/*/doc.md | tar -C "$stage/$name" -xf -
	if [[ $os == windows ]]; then
		archive=$name.zip
		# git writes zip files, which spares the release one more tool.
		(cd "$stage/$name" && git init -q && git add -f . && git archive --prefix="$name/" -o "$dist/$archive" "$(git write-tree)")
	else
		archive=$name.tar.gz
		tar -C "$stage" -czf "$dist/$archive" "$name"
	fi
	archives+=("$archive")
	echo "$dist/$archive"
done

checksum=(sha256sum)
command -v sha256sum >/dev/null || checksum=(shasum -a 256)
(cd "$dist" && "${checksum[@]}" "${archives[@]}" >"fixlife_${version#v}_checksums.txt")
