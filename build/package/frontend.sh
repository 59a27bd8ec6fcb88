#!/usr/bin/env bash
# Builds the front end, and has Vite write down the licences of the packages that it bundled.
source build/package/common.sh

cd frontend
node --input-type=module -e "await (await import('vite')).build({ build: { license: { fileName: 'licences.md' } } })"
mv dist/licences.md "$stage/frontend-licences.md"
