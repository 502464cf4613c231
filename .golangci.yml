version: "2"

run:
  allow-serial-runners: true # wait for another run instead of failing

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    # Bugs
    - bidichk
    - bodyclose
    - durationcheck
    - errchkjson
    - errorlint
    - exhaustive
    - fatcontext
    - gocheckcompilerdirectives
    - gosec
    - makezero
    - nilerr
    - nilnesserr
    - noctx
    - reassign
    - sloglint
    - wastedassign
    # Clarity
    - copyloopvar
    - errname
    - gocognit
    - gocritic
    - intrange
    - mirror
    - misspell
    - modernize
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    # Tests
    - testifylint
    - thelper
    - tparallel
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G104 # unchecked errors, which errcheck reports
        - G115 # every narrowing conversion, whether or not it is bounded
        - G204 # starting a program named by a variable, and
        - G304 # reading a file named by one, are what a command-line tool is for
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable:
        - require-error # a test may go on to report further failures
  exclusions:
    presets:
      - std-error-handling # Close, Remove and printing
    rules:
      # Tests hold made-up secrets, seeded randomness and servers with no timeouts.
      - path: _test\.go
        linters: [gosec, errchkjson]
      # Faults and traffic follow a seed.
      - path: ^chaos/
        text: G404
      # Package net/http needs system calls that Envoy does not offer.
      - path: ^filter/
        linters: [usestdlibvars]
      # The one file that shares memory with the host.
      - path: filter/adapter/host\.go
        text: G103

formatters:
  enable:
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/tokengate/tokengate

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
