#!/usr/bin/env bash
# Gathers the licences of everything that any package links. A Go module without one stops the build.
source build/package/common.sh
export LC_ALL=C

# "NAME VERSION|MODULE FOLDER|PACKAGE FOLDER" for each linked package.
linked_packages() {
  for os in linux windows darwin; do
    CGO_ENABLED=1 GOOS=$os go list -deps -tags "$DESKTOP_TAGS" \
      -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}' . || return
  done
}

licences_in() {
  find "$1" -maxdepth 1 -type f \( -iname '*licen[sc]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \) ! -name '*.go'
}

# Code that a module took in from elsewhere keeps its licence in its own folder.
linked_packages | sort -u | while IFS='|' read -r module root folder; do
  if [[ -z $(licences_in "$root") ]]; then
    echo "$module has no licence file in $root." >&2
    exit 1
  fi
  while [[ $folder == "$root"* ]]; do
    licences_in "$folder" | while read -r file; do echo "$module: ${file#"$root"/}|$file"; done
    folder=${folder%/*}
  done
done | sort -u >"$stage/go-licences"

{
  echo "Drawbridge is licensed under GPL-3.0-only. It includes the software below; no one build includes all of it."
  printf '\n## Go %s\n\n' "$(go env GOVERSION)"
  cat "$(go env GOROOT)/LICENSE"
  while IFS='|' read -r title file; do
    printf '\n\n## %s\n\n' "$title"
    cat "$file"
  done <"$stage/go-licences"
  printf '\n\n'
  cat "$stage/frontend-licences.md"
} >"$notices"
