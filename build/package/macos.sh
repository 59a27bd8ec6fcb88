#!/usr/bin/env bash
# On macOS, makes the app and the headless archive, each for both kinds of processor.
source build/package/common.sh
export MACOSX_DEPLOYMENT_TARGET=13.0

# universal FILE [TAGS]
universal() {
  for arch in amd64 arm64; do compile darwin "$arch" "$stage/darwin-$arch" "${2:-}"; done
  lipo -create -output "$1" "$stage/darwin-amd64" "$stage/darwin-arm64"
}

app=$stage/Drawbridge.app icons=$stage/drawbridge.iconset headless=drawbridge-headless-$version-macos-universal
fresh "$app" "$app/Contents/MacOS" "$app/Contents/Resources" "$icons" "$stage/$headless"

universal "$app/Contents/MacOS/drawbridge" "$DESKTOP_TAGS"
sed "s/@VERSION@/$numbers/; s/@MINIMUM@/$MACOSX_DEPLOYMENT_TARGET/" build/package/macos/Info.plist >"$app/Contents/Info.plist"
for size in 16 32 128 256 512; do
  sips -Z $size build/appicon.png --out "$icons/icon_${size}x$size.png" >/dev/null
  sips -Z $((size * 2)) build/appicon.png --out "$icons/icon_${size}x$size@2x.png" >/dev/null
done
iconutil --convert icns --output "$app/Contents/Resources/drawbridge.icns" "$icons"
add_licences "$app/Contents/Resources"
codesign --force --sign - "$app"
ditto -c -k --keepParent "$app" "$dist/drawbridge-$version-macos-universal.zip"

universal "$stage/$headless/drawbridge"
codesign --force --sign - "$stage/$headless/drawbridge"
add_licences "$stage/$headless"
COPYFILE_DISABLE=1 tar -C "$stage" -czf "$dist/$headless.tar.gz" "$headless"
