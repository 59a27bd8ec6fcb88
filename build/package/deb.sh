#!/usr/bin/env bash
# Packs the desktop build for this machine's architecture. It depends on the libraries that it was linked with here.
source build/package/common.sh

root=$stage/deb/debian/drawbridge
docs=$root/usr/share/doc/drawbridge
arch=$(dpkg --print-architecture)
rm -rf "$stage/deb"
mkdir -p "$root/DEBIAN" "$docs"

compile linux "$(go env GOHOSTARCH)" "$root/usr/bin/drawbridge" "$DESKTOP_TAGS"
desktop-file-validate build/package/linux/drawbridge.desktop
install -Dm 644 -t "$root/usr/share/applications" build/package/linux/drawbridge.desktop
install -Dm 644 build/appicon.svg "$root/usr/share/icons/hicolor/scalable/apps/drawbridge.svg"
install -Dm 644 build/appicon.png "$root/usr/share/pixmaps/drawbridge.png"
install -m 644 build/package/linux/copyright "$notices" "$docs"

# dpkg-shlibdeps insists on the layout of a source package.
cd "$stage/deb"
touch debian/control
libraries=$(dpkg-shlibdeps -O --warnings=0 "$root/usr/bin/drawbridge")

# To dpkg, it is a tilde that puts 1.0.0~rc.1 before 1.0.0.
cat >"$root/DEBIAN/control" <<CONTROL
Package: drawbridge
Version: $(tr - '~' <<<"$version")
Architecture: $arch
Maintainer: ${MAINTAINER:-The Drawbridge project}
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${libraries#shlibs:Depends=}
Recommends: ca-certificates
Suggests: gnome-keyring
Section: database
Priority: optional
Description: permission-gated database access for MCP clients
 Drawbridge stands between an LLM client and PostgreSQL, MySQL, MariaDB,
 SQL Server or SQLite. The client reaches only what your rules grant, and
 every call is on record.
CONTROL
(cd "$root" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$dist/drawbridge_${version}_$arch.deb"
