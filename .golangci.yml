version: "2"

run:
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - makezero
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    # Unchecked Close, Remove and Fprint.
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Which of our packages each folder may import. An entry is a prefix unless
    # it ends in $. Tests may wire in whatever they need.
    depguard:
      rules:
        server:
          list-mode: lax
          files: ["${config-path}/server/**", "!$test"]
          allow:
            - github.com/terrace/terrace/server
            - github.com/terrace/terrace/engine
            - github.com/terrace/terrace/store
            - github.com/terrace/terrace/blueprint/value
          deny:
            - pkg: github.com/terrace/terrace
              desc: server reaches the rest through engine and store
        engine:
          list-mode: lax
          files: ["${config-path}/engine/**", "!$test"]
          allow:
            - github.com/terrace/terrace/engine
            - github.com/terrace/terrace/blueprint
            - github.com/terrace/terrace/store
            - github.com/terrace/terrace/plugins$
            - github.com/terrace/terrace/plugins/source
          deny:
            - pkg: github.com/terrace/terrace
              desc: engine knows the plugin contract and sources, but no plugin
        plugins:
          list-mode: lax
          files: ["${config-path}/plugins/**", "!$test"]
          allow:
            - github.com/terrace/terrace/plugins
            - github.com/terrace/terrace/blueprint/value
          deny:
            - pkg: github.com/terrace/terrace
              desc: what a plugin needs from above is handed to it
        blueprint:
          list-mode: lax
          files: ["${config-path}/blueprint/**", "!$test"]
          allow:
            - github.com/terrace/terrace/blueprint
            - github.com/terrace/terrace/schemas
          deny:
            - pkg: github.com/terrace/terrace
              desc: blueprint reads only schemas and what it is handed
        store:
          list-mode: lax
          files: ["${config-path}/store/**", "!$test"]
          allow:
            - github.com/terrace/terrace/store
            - github.com/terrace/terrace/blueprint/value
          deny:
            - pkg: github.com/terrace/terrace
              desc: store stands alone
        leaves:
          list-mode: lax
          files: ["${config-path}/blueprint/value/**", "${config-path}/schemas/**", "!$test"]
          deny:
            - pkg: github.com/terrace/terrace
              desc: values and schemas import nothing of ours
