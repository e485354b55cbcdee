# Every target fetches and builds what it needs into bin/. Builds and tests set no
# compiler flags, so they share their compiled packages with a plain "go run".

SHELL := bash -o pipefail
BIN := $(CURDIR)/bin

# The build tags of the tests that need more than Go.
TAGS := integration,e2e,soak,real,browser,node

# A first build takes minutes, so this counts the packages that "go build -v" names.
progress = 2>&1 | awk ' \
	/^go: downloading/ { if (!downloads++) print "  downloading modules"; fflush(); next } \
	NF != 1            { print; next } \
	++n % 100 == 0     { print "  " n " packages compiled"; fflush() }'

.DEFAULT_GOAL := help

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/certfence
	@echo "Building certfence"
	@go build -v -o $(BIN)/certfence ./cmd/certfence $(progress)

include test/tools/tools.mk $(filter-out test/tools/tools.mk,$(wildcard test/*/*.mk)) config/config.mk

.PHONY: test
test: ## Run the unit, API-server and end-to-end tests
	@$(MAKE) --no-print-directory -j1 test-unit test-integration test-config test-e2e

.PHONY: test-unit
test-unit: ## Run the tests that need only Go, in seconds
	go test ./...

.PHONY: test-integration
test-integration: build kube-tools $(BIN)/helm ## Run the tests against a real API server, or those matching RUN
	go test -count=1 -tags integration -timeout 20m -run '$(RUN)' ./test/integration
	go test -count=1 -tags integration -run '$(or $(RUN),Agree)' ./webhooks/internal/admit

# One CPU each, since Go's race detector can crash when two synctest timers fire side by side.
.PHONY: test-race
test-race: ## Run the unit tests under the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -race -cpu 1 ./...

FUZZTIME ?= 20s

.PHONY: fuzz
fuzz: ## Run each fuzz target for FUZZTIME
	@set -e; git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x ./$$(dirname $$file); \
	done

.PHONY: lint
lint: $(addprefix $(BIN)/,golangci-lint goreleaser actionlint) ## Check all code, the release's configuration and the workflows
	go vet -tags $(TAGS) ./...
	$(BIN)/golangci-lint run --build-tags $(TAGS) ./...
	set -e; for module in test/tools/acme test/real/boulder; do \
		(cd $$module && go vet ./... && $(BIN)/golangci-lint run ./...); \
	done
	go mod tidy -diff
	$(BIN)/goreleaser check
	$(BIN)/actionlint
