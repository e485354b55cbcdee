# Every target fetches and builds what it needs into bin/.

SHELL := bash -o pipefail
export CGO_ENABLED ?= 0
BIN := $(CURDIR)/bin

# The build tags of the tests that need more than Go.
TAGS := integration,e2e,soak,real,browser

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
lint: $(BIN)/golangci-lint ## Run go vet and golangci-lint on all code, tests too
	go vet -tags $(TAGS) ./...
	$(BIN)/golangci-lint run --build-tags $(TAGS) ./...
	set -e; for module in config/image test/tools/acme test/real/boulder; do \
		(cd $$module && go vet ./... && $(BIN)/golangci-lint run ./...); \
	done
	go mod tidy -diff

PLATFORMS ?= $(OS)/$(ARCH)

.PHONY: dist
dist: ## Build an archive in dist/ for each of PLATFORMS, such as linux/arm64
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=certfence-$(VERSION)-$$os-$$arch; \
		echo "Building dist/$$name.tar.gz"; \
		GOOS=$$os GOARCH=$$arch go build -trimpath -o dist/$$name/certfence \
			-ldflags '-s -w -X github.com/certfence/certfence/cmd/internal/version.Version=$(VERSION)' ./cmd/certfence; \
		ln -sf certfence dist/$$name/kubectl-certfence; \
		cp LICENSE README.md dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
