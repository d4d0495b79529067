version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, durationcheck, errorlint, misspell, modernize, nilnesserr, nolintlint, revive, testifylint, unconvert, unparam, usetesting, wastedassign]
  settings:
    errcheck:
      # A failed write to the terminal has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint: {require-explanation: true, require-specific: true}
    revive:
      rules:
        - {name: exported, arguments: [disableStutteringCheck]}
        - {name: package-comments}
        - {name: error-strings}
        - {name: indent-error-flow}
        - {name: var-naming}
    testifylint:
      disable: [require-error, float-compare]
  exclusions:
    rules:
      # Closing what was only read, or is being given up, cannot lose anything.
      - {linters: [errcheck], source: '^\s*defer [\w.]+\.Close\(\)$'}
issues: {max-issues-per-linter: 0, max-same-issues: 0}
