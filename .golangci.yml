version: "2"
linters:
  default: standard
  enable: [errorlint, nolintlint, revive, unconvert, wastedassign]
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: receiver-naming
        - name: indent-error-flow
        - name: context-as-argument
    staticcheck:
      dot-import-whitelist: [github.com/cleat-cl/cleat/internal/testing/testenv]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
