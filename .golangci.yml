version: "2"

run:
  build-tags: [bench]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions:
        # A bufio.Writer keeps its first error for Flush.
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|os\.Exit|os\.Std(in|out|err)|log\.(Fatal|Print).*)$
          msg: only main prints or exits; libraries take streams and return errors
    gocritic:
      enabled-checks: [initClause]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        sdks-stay-in-their-drivers:
          files: ["$all", "!**/providers/ec2/**", "!**/providers/gce/**", "!**/internal/bench/**"]
          deny:
            - {pkg: github.com/aws/, desc: only providers/ec2 links the AWS SDK}
            - {pkg: cloud.google.com/, desc: only providers/gce links Google's}
            - {pkg: google.golang.org/api, desc: only providers/gce links Google's}
        drivers-are-wired-in-main:
          files: ["$all", "!**/cmd/roster/**", "!**/docs/example/**", "!**/roster/fleet/example_test.go", "!**/internal/ansible/plugins_test.go", "!**/providers/ec2/*_test.go", "!**/providers/gce/*_test.go"]
          deny:
            - {pkg: github.com/cloudroster/roster/providers/ec2, desc: take a providers.Driver}
            - {pkg: github.com/cloudroster/roster/providers/gce, desc: take a providers.Driver}
        contract-links-no-sdk:
          files: ["**/providers/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/cloudroster/roster/internal/glob$, github.com/cloudroster/roster/internal/spelling$]
        drivers-know-only-the-contract:
          files: ["**/providers/*/*.go", "**/internal/tunnel/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/cloudroster/roster/providers$
            - github.com/cloudroster/roster/internal/tunnel
            - github.com/cloudroster/roster/internal/lazy$
            - github.com/cloudroster/roster/internal/paced$
            - github.com/cloudroster/roster/internal/redact$
          deny:
            - {pkg: github.com/cloudroster/roster, desc: drivers report facts and decide nothing}
        sshrun-stands-alone:
          files: ["**/sshrun/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/cloudroster/roster/internal/waves$, github.com/cloudroster/roster/internal/capped$, github.com/cloudroster/roster/internal/simulated$, github.com/cloudroster/roster/internal/redact$]
          deny:
            - {pkg: github.com/cloudroster/roster, desc: sshrun knows nothing of clouds or config}
        resolving-does-no-io:
          files: ["${base-path}/roster/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/cloudroster/roster/providers$
            - github.com/cloudroster/roster/internal/glob$
            - github.com/cloudroster/roster/internal/target$
            - github.com/cloudroster/roster/internal/natural$
            - github.com/cloudroster/roster/internal/pattern$
            - github.com/cloudroster/roster/internal/redact$
            - github.com/cloudroster/roster/internal/spelling$
          deny:
            - {pkg: github.com/cloudroster/roster, desc: data flows from config to hosts to runs}
            - {pkg: os, desc: resolving does no I/O}
        commands-go-through-the-engine:
          files: ["**/internal/cli/*.go"]
          deny:
            - {pkg: github.com/cloudroster/roster/internal/discover, desc: ask a fleet.Fleet}
            - {pkg: github.com/cloudroster/roster/internal/connect, desc: ask a fleet.Fleet}
            - {pkg: github.com/cloudroster/roster/internal/journal, desc: ask a fleet.Fleet}
        the-engine-knows-no-feature:
          files: ["**/roster/fleet/*.go", "**/internal/{config,connect,discover,journal,waves,rollout,hook}/*.go", "!$test"]
          deny:
            - {pkg: github.com/cloudroster/roster/internal/tasks, desc: a feature is a user of the engine}
            - {pkg: github.com/cloudroster/roster/internal/schedule, desc: a feature is a user of the engine}
            - {pkg: github.com/cloudroster/roster/internal/syncer, desc: a feature is a user of the engine}
            - {pkg: github.com/cloudroster/roster/internal/doctor, desc: a feature is a user of the engine}
            - {pkg: github.com/cloudroster/roster/internal/history, desc: a feature is a user of the engine}
            - {pkg: github.com/cloudroster/roster/internal/report, desc: the engine prints nothing}
            - {pkg: github.com/cloudroster/roster/internal/console, desc: the engine prints nothing}
        report-knows-no-feature:
          files: ["**/internal/report/*.go"]
          deny:
            - {pkg: github.com/cloudroster/roster/internal/tasks, desc: take what to show from a fleet.Result}
            - {pkg: github.com/cloudroster/roster/internal/schedule, desc: take what to show from a fleet.Result}
        formats-only-write:
          files: ["**/roster/format/*.go", "!**/roster/format/read.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/cloudroster/roster/roster$
            - github.com/cloudroster/roster/internal/escape$
            - github.com/cloudroster/roster/internal/redact$
            - github.com/cloudroster/roster/internal/spelling$
            - github.com/cloudroster/roster/internal/sshopt$
          deny:
            - {pkg: github.com/cloudroster/roster, desc: a format takes hosts and reads no file}
        cli-is-the-top:
          files: ["$all", "!**/cmd/**", "!**/internal/manual/**"]
          deny:
            - {pkg: github.com/cloudroster/roster/internal/cli, desc: nothing builds on the command line}
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (^cmd/|^docs/example/|^internal/(bench|manual)/|_test\.go$)
        linters: [forbidigo]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]
