version: "2"
linters:
  default: standard
  enable: [errorlint, forbidigo, nolintlint, revive, unconvert, wastedassign]
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^exec\.Cmd\.(Run|Start|Wait|Output|CombinedOutput)$
          msg: use testenv.Run, Must or Start, which set a time limit and reset inherited signals
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: receiver-naming
        - name: indent-error-flow
        - name: context-as-argument
    staticcheck:
      dot-import-whitelist: [github.com/cleat-cl/cleat/internal/testing/testenv]
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: _test\.go
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
