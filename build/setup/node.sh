#!/usr/bin/env bash
# Puts Node 22 in $TOOLS/node, unless the Node on the PATH is one that Vite and ESLint run on. Debian 12's is not.
# An argument of 22 rules out Node 20 too.
set -euo pipefail

suitable='const [major, minor] = process.versions.node.split(".").map(Number);
const supported = (major === 20 && minor >= 19) || (major === 22 && minor >= 13) || major >= 24;
process.exit(supported && major >= Number(process.argv[1]) ? 0 : 1)'
if command -v npm >/dev/null && node -e "$suitable" "${1:-20}" 2>/dev/null; then
  exit 0
fi

target=${TOOLS:?the folder for tools}/node
mkdir -p "$TOOLS"
rm -rf "$target"

if command -v micromamba >/dev/null; then
  echo "Node is missing or too old. Installing Node 22 from conda-forge into $target."
  micromamba create --yes --quiet --prefix "$target" --override-channels --channel conda-forge nodejs=22
  exit 0
fi

release=${NODE_MIRROR:-https://nodejs.org/dist}/latest-v22.x
platform=$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
echo "Node is missing or too old. Installing Node 22 from $release into $target."
download=$(mktemp -d "$TOOLS/download.XXXXXX")
trap 'rm -rf "$download"' EXIT
cd "$download"
if ! curl -fsSL "$release/SHASUMS256.txt" | grep -- "-$platform.tar.gz\$" >checksum; then
  echo "No Node for $platform could be found there. Install Node 22 or later yourself." >&2
  exit 1
fi
read -r _ archive <checksum
curl -fsSL -O "$release/$archive"
if command -v sha256sum >/dev/null; then sha256sum -c checksum; else shasum -a 256 -c checksum; fi
tar -xzf "$archive"
mv "${archive%.tar.gz}" "$target"
