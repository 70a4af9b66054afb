version: "2"
run:
  build-tags: [hardware, dist]
linters:
  default: standard
  enable: [depguard, errorlint, misspell, unconvert]
  settings:
    depguard:
      # Each folder of internal may import those that it lists. docs/architecture.md draws this.
      rules:
        sys:
          files: ["**/internal/sys/**", "!$test"]
          list-mode: lax
          allow: [github.com/gpumem/gpumem/internal/sys]
          deny: &the-rest
            - pkg: github.com/gpumem/gpumem
              desc: that import points the wrong way; see docs/architecture.md
        device:
          files: ["**/internal/device/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gpumem/gpumem$
            - github.com/gpumem/gpumem/internal/device
            - github.com/gpumem/gpumem/internal/sys
          deny: *the-rest
        trace:
          files: ["**/internal/trace/**", "**/agent/*.go", "!**/eventtest/**", "!**/snapshottest/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gpumem/gpumem/internal/sys
            - github.com/gpumem/gpumem/internal/trace
          deny: *the-rest
        analysis:
          files: ["**/internal/analysis/**", "!**/replaytest/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gpumem/gpumem/internal/analysis
            - github.com/gpumem/gpumem/internal/device/arch
            - github.com/gpumem/gpumem/internal/device/stackpool
            - github.com/gpumem/gpumem/internal/sys
            - github.com/gpumem/gpumem/internal/trace/capture
            - github.com/gpumem/gpumem/internal/trace/event
            - github.com/gpumem/gpumem/internal/trace/oomlog
            - github.com/gpumem/gpumem/internal/trace/secret
            - github.com/gpumem/gpumem/internal/trace/snapshot
            - github.com/gpumem/gpumem/internal/trace/spool
            - github.com/gpumem/gpumem/internal/trace/symbols
          deny: *the-rest
        fit:
          files: ["**/internal/fit/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gpumem/gpumem/internal/analysis
            - github.com/gpumem/gpumem/internal/device
            - github.com/gpumem/gpumem/internal/fit
            - github.com/gpumem/gpumem/internal/sys
            - github.com/gpumem/gpumem/internal/trace/event
            - github.com/gpumem/gpumem/kernel
          deny: *the-rest
        sharing:
          files: ["**/internal/sharing/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/gpumem/gpumem$
            - github.com/gpumem/gpumem/internal/device
            - github.com/gpumem/gpumem/internal/sharing
            - github.com/gpumem/gpumem/internal/sys
            - github.com/gpumem/gpumem/internal/trace/event
          deny: *the-rest
        view:
          files: ["**/internal/view/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/gpumem/gpumem/internal/cli
            - pkg: github.com/gpumem/gpumem/internal/trace/recorder
              desc: a view never writes a capture
        exporter:
          files: ["**/internal/view/exporter/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/gpumem/gpumem/internal/view
              desc: the exporter is a program of its own, and needs no other view
        public:
          files: ["!**/internal/**", "!**/cmd/gpumem*/**", "!**/packaging/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/gpumem/gpumem/internal/cli
            - pkg: github.com/gpumem/gpumem/internal/view
formatters:
  enable: [gofmt]
