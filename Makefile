# Each target installs what it needs, and says so first. `make help` lists them.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# Tools that the system does not have go here, where every checkout shares them.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/drawbridge-tools
export TOOLS
export PATH := $(TOOLS)/node/bin:$(PATH)

LINTER_VERSION := 2.15.0
LINTER := $(TOOLS)/golangci-lint-$(LINTER_VERSION)/golangci-lint
PEERS := $(TOOLS)/bench
DESKTOP_TAGS := desktop,production,webkit2_41
LDFLAGS := -s -w -X main.version=$(VERSION)

BASE_PACKAGES := gcc libc6-dev pkg-config curl ca-certificates
DESKTOP_PACKAGES := g++ libgtk-3-dev libwebkit2gtk-4.1-dev
TEST_PACKAGES := postgresql pgbouncer mariadb-server xvfb xauth dbus-x11 chromium fonts-noto-core gnome-keyring openssh-server libnss-wrapper krb5-kdc krb5-admin-server krb5-user

HAS_DISPLAY := $(DISPLAY)$(WAYLAND_DISPLAY)
ifeq ($(shell uname),Darwin)
HAS_DISPLAY := always
export CGO_LDFLAGS += -framework UniformTypeIdentifiers
endif

.PHONY: bench bench-wide bench-window bench-packages bench-node
.PHONY: help run build headless demo test lint test-go test-frontend clean \
	setup base-packages desktop-packages test-packages node frontend-modules compile

help:
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{ printf "make %-14s %s\n", $$1, $$2 }'

run: ## build and open the app; with no display, run the demo
ifeq ($(HAS_DISPLAY),)
	@echo "There is no display, so here is the demo in place of the window."
	@$(MAKE) --no-print-directory demo
else
	@$(MAKE) --no-print-directory -j3 build
	./drawbridge
endif

build: desktop-packages frontend-modules compile ## build ./drawbridge with its window
	cd frontend && npm run build
	go build -tags $(DESKTOP_TAGS) -ldflags '$(LDFLAGS)' -o drawbridge .

headless: ## build a static ./drawbridge without a window; needs only Go
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o drawbridge .

demo: headless ## show a client at work on a small shop database
	./drawbridge demo

# The linter, the Go tests and the browser tests all build with cgo and the same flags, so that each dependency is
# compiled once.
test: ## run the linters and every test, on throwaway database servers
	@$(MAKE) --no-print-directory -j4 setup
	@$(MAKE) --no-print-directory --keep-going lint test-go test-frontend

lint: $(LINTER) desktop-packages ## lint the Go code
	$(LINTER) run ./...

test-go: test-packages ## run the Go tests
	go test -count=1 ./...

test-frontend: test-packages frontend-modules ## lint, check and test the front end, in a browser too
	cd frontend && npm run lint && npm run check && npm test && npm run test:browser

bench: headless bench-packages $(PEERS)/package.json ## measure beside DBHub and MCP Toolbox, on Linux
	CGO_ENABLED=0 go run ./backend/testkit/bench -peers $(PEERS) $(BENCH)

bench-wide: headless bench-packages ## measure at scale: many tables, rules, rows, records and clients
	CGO_ENABLED=0 go run ./backend/testkit/bench -wide $(BENCH)

bench-window: test-packages frontend-modules ## measure the window in a browser, on small and large inputs
	cd frontend && npm run --silent bench -- $(BENCH)

bench-packages: base-packages
	@build/setup/packages.sh postgresql mariadb-server

$(PEERS)/package.json: backend/testkit/bench/package.json | bench-node
	@echo "Installing DBHub, MCP Toolbox and a tokenizer from npm into $(PEERS), about 500 MB."
	mkdir -p $(PEERS) && cp $< $@
	cd $(PEERS) && npm install --ignore-scripts --no-audit --no-fund || { rm package.json; exit 1; }

bench-node: base-packages
	@build/setup/node.sh 22

clean: ## remove what was built
	rm -rf drawbridge dist .cache frontend/node_modules

# Run with -j, these download while the compiler works.
setup: test-packages frontend-modules compile $(LINTER)

base-packages:
	@build/setup/packages.sh $(BASE_PACKAGES)

desktop-packages: base-packages
	@build/setup/packages.sh $(DESKTOP_PACKAGES)

test-packages: desktop-packages
	@build/setup/packages.sh $(TEST_PACKAGES)

node: base-packages
	@build/setup/node.sh

frontend-modules: frontend/node_modules/.package-lock.json

frontend/node_modules/.package-lock.json: frontend/package-lock.json | node
	@echo "Installing the front end's npm packages into frontend/node_modules."
	cd frontend && npm ci

compile: base-packages
	go build ./backend/...

$(LINTER): | base-packages
	@build/setup/linter.sh $(LINTER_VERSION) $@

# Packages. docs/install.md describes them.

DIST_PACKAGES := dpkg-dev desktop-file-utils nsis zip jq
WINRES_VERSION := 0.3.3
MCPB_VERSION := 2.1.2
WINRES := $(TOOLS)/go-winres-$(WINRES_VERSION)/go-winres
MCPB := $(TOOLS)/mcpb-$(MCPB_VERSION)/node_modules/.bin/mcpb
# Fixed once, so that a commit during the build cannot give the packages two versions.
VERSION := $(VERSION)
export VERSION DESKTOP_TAGS WINRES MCPB

.PHONY: dist dist-macos dist-start dist-packages

# MACOS_PACKAGES may name a folder that holds what `make dist-macos` built.
dist: dist-packages $(WINRES) $(MCPB) dist-start ## build the Linux and Windows packages into dist/
	$(if $(MACOS_PACKAGES),cp '$(MACOS_PACKAGES)'/* dist/)
	build/package/deb.sh
	build/package/windows.sh
	build/package/headless.sh
	build/package/mcpb.sh
	cp LICENSE dist/LICENSE.txt
	cp .cache/dist/THIRD-PARTY-LICENSES.txt dist/
	cd dist && sha256sum -- * >SHA256SUMS

dist-macos: dist-start ## on macOS, build its packages into dist/
	build/package/macos.sh

dist-start: frontend-modules
	rm -rf dist .cache/dist
	build/package/frontend.sh
	build/package/licences.sh

dist-packages: desktop-packages
	@command -v dpkg >/dev/null || { echo "make dist needs Debian or Ubuntu. On macOS, run make dist-macos." >&2; exit 1; }
	@build/setup/packages.sh $(DIST_PACKAGES)

$(WINRES):
	@echo "Building go-winres $(WINRES_VERSION) into $(@D)."
	GOBIN='$(@D)' go install github.com/tc-hib/go-winres@v$(WINRES_VERSION)

$(MCPB): | node
	@echo "Installing the MCP bundle tool $(MCPB_VERSION) into $(TOOLS)."
	npm install --prefix '$(TOOLS)/mcpb-$(MCPB_VERSION)' --ignore-scripts --no-audit --no-fund @anthropic-ai/mcpb@$(MCPB_VERSION)
