# Every target fetches and builds what it needs into bin/.

export CGO_ENABLED ?= 0
BIN := $(CURDIR)/bin

.DEFAULT_GOAL := help

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/certfence
	go build -o $(BIN)/certfence ./cmd/certfence

-include test/tools/tools.mk test/lab/lab.mk config/config.mk
