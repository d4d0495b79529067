# .ci/install-lab puts sops here.
export PATH := `go env GOPATH` + "/bin:" + env("PATH")

# List the recipes.
default:
    @just --list --unsorted

# Build bin/clusterctl.
build:
    CGO_ENABLED=0 go build -trimpath -o bin/clusterctl ./cli/clusterctl

# Run the tests that need only Go.
test *flags:
    go test {{flags}} ./...

# Run all tests, against real servers too. "just lab sid" tries that Debian suite's Slurm and OpenSSH. Needs root and .ci/install-lab.
lab *flags:
    #!/usr/bin/env bash
    set -euo pipefail
    set -- {{flags}}
    if [[ ${1:-} =~ ^[a-z]+$ ]]; then
        export CLUSTERCTL_LAB_SUITE=$1
        shift
    fi
    CLUSTERCTL_LAB=1 go test "$@" ./...

# Check format, modules, vet and lint.
lint:
    .ci/lint

# Fuzz each parser for this long. Minimizing is cut short, since it would take most of the time.
fuzz time="2m":
    #!/usr/bin/env bash
    set -euo pipefail
    git grep -o '^func Fuzz\w*' -- '*_test.go' | while IFS=: read -r file function; do
        go test "./${file%/*}" -run '^$' -fuzz "^${function#func }\$" -fuzztime {{time}} -fuzzminimizetime 20x </dev/null
    done

# Measure beside clush, pdsh and nodeset; with CLUSTERCTL_LAB_SUITE=trixie, on that suite's OpenSSH. Needs root and .ci/install-lab.
bench *names: build
    go run ./testdata/bench bin/clusterctl {{names}}

# Run the packages' own benchmarks whose names match. Needs what bench does.
bench-go pattern=".":
    testdata/lab/ssh-lab 1 testdata/lab/ipmi-lab 32 go test -p 1 -run '^$' -bench '{{pattern}}' -benchtime 1x -timeout 1h ./...

# Build the archives and packages of this commit into dist/.
release:
    .ci/release

# Rewrite what is made from the code: two references in docs/, and the lists in testdata/.
generate:
    CLUSTERCTL_GENERATE=1 go test -count=1 -run '^TestGenerated' ./cli ./cli/internal/manual ./pkg/internal/config
