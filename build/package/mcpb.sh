#!/usr/bin/env bash
# Bundles the amd64 headless builds for Claude Desktop, with the macOS one if its archive is in dist/.
source build/package/common.sh

folder=$stage/mcpb
fresh "$folder"
install -D -t "$folder/server/linux" "$stage/drawbridge-headless-$version-linux-amd64/drawbridge"
install -D -t "$folder/server/win32" "$stage/drawbridge-headless-$version-windows-amd64/drawbridge.exe"
macos=drawbridge-headless-$version-macos-universal
if [[ -f $dist/$macos.tar.gz ]]; then
  tar -C "$stage" -xzf "$dist/$macos.tar.gz"
  install -D -t "$folder/server/darwin" "$stage/$macos/drawbridge"
fi
cp build/appicon.png "$folder/icon.png"
add_licences "$folder"
(cd "$folder/server" && jq --arg version "$version" '.version = $version | .compatibility.platforms = $ARGS.positional' --args -- *) \
  <build/package/mcpb/manifest.json >"$folder/manifest.json"

# This validates the manifest too.
"$MCPB" pack "$folder" "$dist/drawbridge-$version.mcpb"
