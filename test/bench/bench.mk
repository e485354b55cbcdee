.PHONY: bench
bench: build kube-tools $(BIN)/helm $(BIN)/opa ## Measure speed and memory against their targets; PARTS picks some, as docs/performance.md lists them
	@go build -o $(BIN)/bench ./test/bench
	@exec $(BIN)/bench $(PARTS)

$(BIN)/opa: test/tools/opa/go.mod
	$(call go-build,test/tools/opa,github.com/open-policy-agent/opa)
