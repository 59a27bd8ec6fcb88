#!/usr/bin/env bash
# Makes the portable drawbridge.exe, and the installer that holds it.
source build/package/common.sh

folder=$stage/windows
fresh "$folder"
compile windows amd64 "$folder/drawbridge.exe" "$DESKTOP_TAGS"
"$WINRES" patch --no-backup --in build/package/windows/winres.json \
  --file-version "$numbers" --product-version "$version" "$folder/drawbridge.exe"
install "$folder/drawbridge.exe" "$dist/drawbridge-$version-windows-amd64-portable.exe"

# NSIS wants the icon as an .ico file.
"$WINRES" extract --dir "$folder/resources" "$folder/drawbridge.exe"
mv "$folder"/resources/*.ico "$folder/drawbridge.ico"
add_licences "$folder"
makensis -V2 -WX -DVERSION="$version" -DNUMBERS="$numbers" -DFOLDER="$folder" \
  -DOUTPUT="$dist/drawbridge-$version-windows-amd64-setup.exe" build/package/windows/installer.nsi
