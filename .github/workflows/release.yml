# Builds every package. A tag such as v1.2.3 also drafts a release.
# This workflow passes actionlint, but has never run.
name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

env:
  GOFLAGS: -trimpath

jobs:
  macos:
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: make dist-macos
      - run: .cache/dist/Drawbridge.app/Contents/MacOS/drawbridge demo
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: dist
          if-no-files-found: error

  packages:
    needs: macos
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # The .deb needs libraries as new as those it is built with, so build on the oldest system that it is for.
    container: buildpack-deps:bookworm
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with:
          name: macos
          path: .cache/macos
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: make dist MACOS_PACKAGES=.cache/macos
      - run: apt-get install --yes --no-install-recommends ./dist/*.deb && drawbridge demo
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: packages
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: packages
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
