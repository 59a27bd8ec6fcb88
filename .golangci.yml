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
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules:
        standard-library-only:
          files: ["**/backend/policy/**", "**/backend/fault/**", "**/backend/printable/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
        engines:
          files: ["**/backend/engine/**", "**/backend/sqltext/**", "!$test"]
          list-mode: lax
          allow:
            - drawbridge/backend/engine$
            - drawbridge/backend/engine/mssql/
            - drawbridge/backend/fault
            - drawbridge/backend/policy
            - drawbridge/backend/sqltext
          deny: [{pkg: drawbridge/, desc: an engine knows only its contract}]
        guard:
          files: ["**/backend/guard/**", "!$test"]
          list-mode: lax
          allow:
            - drawbridge/backend/engine$
            - drawbridge/backend/fault
            - drawbridge/backend/policy
            - drawbridge/backend/sqltext
          deny: [{pkg: drawbridge/, desc: the guard knows no dialect and no store}]
        stores:
          files: ["**/backend/store/**", "**/backend/audit/**", "**/backend/secret/**", "!$test"]
          list-mode: lax
          allow:
            - drawbridge/backend/fault
            - drawbridge/backend/policy
            - drawbridge/backend/store
          deny: [{pkg: drawbridge/, desc: the stores lie below everything that uses them}]
        below-gate:
          files: ["**/backend/link/**", "**/backend/approval/**", "**/backend/undo/**", "**/backend/change/**", "**/backend/pii/**", "**/backend/discovery/**", "**/backend/importer/**", "**/backend/clientconfig/**", "!$test"]
          deny:
            - {pkg: drawbridge/backend/gate, desc: imports run downwards}
            - {pkg: drawbridge/backend/tools, desc: imports run downwards}
            - {pkg: drawbridge/backend/mcpserver, desc: imports run downwards}
            - {pkg: drawbridge/backend/admin, desc: imports run downwards}
        gate:
          files: ["**/backend/gate/**", "!$test"]
          deny:
            - {pkg: drawbridge/backend/tools, desc: imports run downwards}
            - {pkg: drawbridge/backend/mcpserver, desc: imports run downwards}
            - {pkg: drawbridge/backend/admin, desc: imports run downwards}
        client-side:
          files: ["**/backend/tools/**", "**/backend/mcpserver/**", "!$test"]
          deny:
            - {pkg: drawbridge/backend/link, desc: a client reaches a database only through the gate}
            - {pkg: drawbridge/backend/secret, desc: a client reaches a database only through the gate}
            - {pkg: drawbridge/backend/admin, desc: a client reaches a database only through the gate}
        dialects:
          files: ["$all", "!**/backend/engine/**", "!**/backend/link/**", "!**/backend/testdb/**", "!$test"]
          deny:
            - {pkg: drawbridge/backend/engine/, desc: only link chooses an engine}
        top-level:
          files: ["**/backend/**", "!$test"]
          deny:
            - {pkg: github.com/wailsapp, desc: only the main package uses the window and the command line}
            - {pkg: drawbridge/backend/cli$, desc: only the main package uses the window and the command line}
        test-support:
          files: ["$all", "!**/backend/testdb/**", "!**/backend/testterm/**", "!**/backend/suite/**", "!**/bench/*.go", "!$test"]
          deny:
            - {pkg: drawbridge/backend/testdb, desc: this is for tests only}
            - {pkg: drawbridge/backend/testterm, desc: this is for tests only}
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
