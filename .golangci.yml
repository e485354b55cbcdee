version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
    modernize:
      disable: [stringsbuilder] # it also flags loops of two or three
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # Imports run one way: cmd, webhooks, then policy and certs.
        policy:
          files: ["${base-path}/policy/**", "${base-path}/certs/**"]
          deny:
            - {pkg: github.com/certfence/certfence/webhooks, desc: the engine knows nothing of its adapters}
            - {pkg: github.com/certfence/certfence/cmd, desc: the engine knows nothing of its adapters}
        webhooks:
          files: ["${base-path}/webhooks/**"]
          deny:
            - {pkg: github.com/certfence/certfence/cmd, desc: the server knows nothing of the command line}
        pure:
          files:
            - "${base-path}/policy/*.go"
            - "${base-path}/policy/ca/**"
            - "${base-path}/policy/certmanager/**"
            - "${base-path}/policy/finding/**"
            - "${base-path}/policy/stored/**"
            - "${base-path}/policy/topology/**"
            - "${base-path}/policy/preflight/**"
            - "!$test"
          deny:
            - {pkg: github.com/certfence/certfence/policy/cluster, desc: the decision core does no I/O}
            - {pkg: github.com/certfence/certfence/policy/resolver, desc: the decision core does no I/O}
            - {pkg: k8s.io/client-go, desc: the decision core does no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the decision core does no I/O}
        product:
          files: ["!${base-path}/test/**", "!$test"]
          deny:
            - {pkg: github.com/certfence/certfence/test, desc: only tests may use test code}

formatters:
  enable:
    - gci
    - gofmt
  settings:
    gci:
      sections: [standard, default, prefix(github.com/certfence/certfence)]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
