# shellcheck shell=bash disable=SC2034
# Shared by the packaging scripts, which `make dist` runs from the top of the source folder.
set -euo pipefail
umask 022

# Package formats want a semantic version, in which what `git describe` adds to a tag is build metadata.
version=$(sed -E 's/^v([0-9])/\1/; s/-([0-9]+)-(g[0-9a-f]+)/+\1.\2/; s/(\+.*)-dirty$/\1.dirty/' <<<"${VERSION:?the version to stamp}")
if [[ $version =~ ^([0-9a-f]{7,}(-dirty)?|dev)$ ]]; then
  version=0.0.0+$(git rev-list --count "${version%-dirty}" -- 2>/dev/null || echo 0).${version/-/.}
fi
if [[ ! $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?(\+[0-9A-Za-z.]+)?$ ]]; then
  echo "VERSION is '$VERSION'. Give one like 1.2.3 or 1.2.3-rc.1." >&2
  exit 1
fi
# Windows and macOS take numbers only.
numbers=${version%%[-+]*}

dist=$PWD/dist
stage=$PWD/.cache/dist
notices=$stage/THIRD-PARTY-LICENSES.txt
mkdir -p "$dist" "$stage"

# compile OS ARCH FILE [TAGS]. Only the windows of Linux and macOS need cgo.
compile() {
  local cgo=0
  if [[ -n ${4:-} && $1 != windows ]]; then cgo=1; fi
  echo "Building $version for $1/$2, ${4:-headless}."
  CGO_ENABLED=$cgo GOOS=$1 GOARCH=$2 go build -tags "${4:-}" -ldflags "-s -w -X main.version=$version" -o "$3" .
}

# fresh FOLDER...
fresh() {
  rm -rf "$@"
  mkdir -p "$@"
}

# add_licences FOLDER
add_licences() {
  install -m 644 LICENSE "$1/LICENSE.txt"
  install -m 644 "$notices" "$1"
}
