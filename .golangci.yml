version: "2"

run:
  build-tags: [desktop, production, webkit2_41]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck and unused
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - lll
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules: # from the foot of the table in docs/architecture.md
        standard-library-only:
          files: ["**/backend/policy/**", "**/backend/fault/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
        engines:
          files: ["**/backend/engine/**", "!$test"]
          list-mode: lax
          allow:
            - drawbridge/backend/engine
            - drawbridge/backend/fault
            - drawbridge/backend/policy
          deny: [{pkg: drawbridge/, desc: an engine knows only its contract}]
        guard:
          files: ["**/backend/guard/**", "!$test"]
          list-mode: lax
          allow:
            - drawbridge/backend/engine
            - drawbridge/backend/fault
            - drawbridge/backend/guard
            - drawbridge/backend/policy
          deny: [{pkg: drawbridge/, desc: the guard knows no store}]
        storage:
          files: ["**/backend/storage/**", "!$test"]
          list-mode: lax
          allow:
            - drawbridge/backend/fault
            - drawbridge/backend/policy
            - drawbridge/backend/storage
          deny: [{pkg: drawbridge/, desc: the stores lie below everything that uses them}]
        connect:
          files: ["**/backend/connect/**", "!$test"]
          list-mode: lax
          allow:
            - drawbridge/backend/connect
            - drawbridge/backend/engine
            - drawbridge/backend/fault
            - drawbridge/backend/policy
            - drawbridge/backend/storage
          deny: [{pkg: drawbridge/, desc: connect only opens an engine}]
        gate:
          files: ["**/backend/gate/**", "!$test"]
          list-mode: lax
          allow:
            - drawbridge/backend/connect$
            - drawbridge/backend/engine
            - drawbridge/backend/fault
            - drawbridge/backend/gate
            - drawbridge/backend/guard
            - drawbridge/backend/policy
            - drawbridge/backend/storage
          deny: [{pkg: drawbridge/, desc: imports run downwards}]
        clients:
          files: ["**/backend/mcp/**", "**/backend/server/**", "!$test"]
          list-mode: lax
          allow:
            - drawbridge/backend/connect/tlsbase
            - drawbridge/backend/engine
            - drawbridge/backend/fault
            - drawbridge/backend/gate
            - drawbridge/backend/guard
            - drawbridge/backend/mcp
            - drawbridge/backend/policy
            - drawbridge/backend/server
            - drawbridge/backend/storage
          deny: [{pkg: drawbridge/, desc: a client reaches a database only through the gate}]
        dialects:
          files: ["$all", "!**/backend/engine/**", "!**/backend/connect/engines.go", "!**/backend/testkit/**", "!$test"]
          list-mode: lax
          allow: [drawbridge/backend/engine/sqltext]
          deny: [{pkg: drawbridge/backend/engine/, desc: only connect/engines.go names an engine}]
        operator:
          files: ["**/backend/cli/**", "**/backend/console/**", "**/backend/desktop/**", "${base-path}/*.go", "!$test"]
          deny:
            - {pkg: drawbridge/backend/gate$, desc: an action of the operator belongs in admin}
            - {pkg: drawbridge/backend/guard, desc: an action of the operator belongs in admin}
            - {pkg: drawbridge/backend/engine, desc: an action of the operator belongs in admin}
        wails:
          files: ["$all", "!${base-path}/app.go", "!**/backend/desktop/**"]
          deny: [{pkg: github.com/wailsapp, desc: only the desktop shell calls Wails}]
        top-level:
          files: ["**/backend/**", "!$test"]
          deny: [{pkg: drawbridge/backend/cli$, desc: only the main package uses the command line}]
        test-support:
          files: ["$all", "!**/backend/testkit/**", "!**/backend/storage/storagetest/**", "!$test"]
          deny:
            - {pkg: drawbridge/backend/testkit, desc: this is for tests only}
            - {pkg: drawbridge/backend/storage/storagetest, desc: this is for tests only}
            - {pkg: testing, desc: this is for tests only}
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback # deferred, and of no effect after a commit
    nolintlint:
      allow-unused: true
      require-explanation: true
      require-specific: true
    reassign:
      patterns: ["Err.*", EOF]
    lll:
      line-length: 120
      tab-width: 4
    revive:
      rules:
        - name: context-keys-type
        - name: error-naming
        - name: file-length-limit
          arguments: [{max: 500}]
        - name: package-comments
        - name: receiver-naming
        - name: time-equal
        - name: unreachable-code
        - name: waitgroup-by-value
    staticcheck:
      checks: [all, "-QF*", -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022] # the defaults, less optional rewrites
  exclusions:
    presets: [std-error-handling] # Close, Flush, Remove and printing
    paths: [frontend/node_modules]
    rules:
      - {linters: [errcheck], source: '^\s*<-'} # waiting on a channel of errors; staticcheck forbids "_ = <-"

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
