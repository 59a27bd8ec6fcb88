#!/usr/bin/env bash
# Usage: linter.sh VERSION FILE. Makes FILE that version of golangci-lint.
set -euo pipefail
version=$1 file=$2

mkdir -p "$(dirname "$file")"
if [[ $(golangci-lint version --short 2>/dev/null) == "$version" ]]; then
  cp "$(command -v golangci-lint)" "$file"
  exit 0
fi
echo "Building golangci-lint $version into $(dirname "$file"). This takes a few minutes, once."
GOBIN=$(dirname "$file") go install -ldflags '-s -w' "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
