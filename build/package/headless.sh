#!/usr/bin/env bash
# Packs the static builds, which have no window.
source build/package/common.sh

for arch in amd64 arm64; do
  linux=drawbridge-headless-$version-linux-$arch windows=drawbridge-headless-$version-windows-$arch
  fresh "$stage/$linux" "$stage/$windows"
  compile linux "$arch" "$stage/$linux/drawbridge"
  compile windows "$arch" "$stage/$windows/drawbridge.exe"
  add_licences "$stage/$linux"
  add_licences "$stage/$windows"
  tar -C "$stage" --owner=0 --group=0 -czf "$dist/$linux.tar.gz" "$linux"
  (cd "$stage" && zip -qrX -FS "$dist/$windows.zip" "$windows")
done
