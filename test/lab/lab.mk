.PHONY: demo
demo: build-demo ## Replay the incident on a real fleet, and stop it with certfence
	@exec $(BIN)/demo

.PHONY: lab
lab: build-demo ## Run that fleet until Ctrl-C, and print what to try on it
	@exec $(BIN)/demo -replay=false -keep

.PHONY: example
example: build-demo ## Dump the incident into config/examples/incident again, in 7 minutes
	@exec $(BIN)/demo -example

.PHONY: build-demo
build-demo: build lab-tools
	@echo "Building the demo"
	@go build -v -o $(BIN)/demo ./test/demo $(progress)

# The release that the upgrade test starts from. It comes from the repository's history.
RELEASE := d3a37dd

$(BIN)/.release/certfence:
	@mkdir -p $(@D) && git archive $(RELEASE) | tar -x -C $(@D)
	$(call go-build,$(@D),-buildvcs=false ./cmd/certfence)

.PHONY: test-e2e
test-e2e: build lab-tools $(BIN)/.release/certfence ## Run the end-to-end tests, or those matching RUN
	go test -count=1 -tags e2e -timeout 20m -run '$(RUN)' ./test/e2e ./test/lab
