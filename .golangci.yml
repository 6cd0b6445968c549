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
          files: ["$all", "!**/cmd/roster/**", "!**/providers/ec2/*_test.go", "!**/providers/gce/*_test.go"]
          deny:
            - {pkg: github.com/cloudroster/roster/providers/ec2, desc: take a providers.Driver}
            - {pkg: github.com/cloudroster/roster/providers/gce, desc: take a providers.Driver}
        contract-is-standard-library:
          files: ["**/providers/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        drivers-know-only-the-contract:
          files: ["**/providers/*/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/cloudroster/roster/providers$]
          deny:
            - {pkg: github.com/cloudroster/roster, desc: drivers report facts and decide nothing}
        sshrun-stands-alone:
          files: ["**/sshrun/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/cloudroster/roster/internal/waves$]
          deny:
            - {pkg: github.com/cloudroster/roster, desc: sshrun knows nothing of clouds or config}
        resolving-does-no-io:
          files: ["${base-path}/roster/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/cloudroster/roster/providers$
            - github.com/cloudroster/roster/internal/target$
            - github.com/cloudroster/roster/internal/natural$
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
        cli-is-the-top:
          files: ["$all", "!**/cmd/**", "!**/internal/manual/**"]
          deny:
            - {pkg: github.com/cloudroster/roster/internal/cli, desc: nothing builds on the command line}
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (^cmd/|^internal/(bench|manual)/|_test\.go$)
        linters: [forbidigo]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]
