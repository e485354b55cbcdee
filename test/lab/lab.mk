.PHONY: demo
demo: build lab-tools ## Replay the incident on a real fleet, and stop it with certfence
	@go build -o $(BIN)/demo ./test/demo
	@exec $(BIN)/demo

.PHONY: lab
lab: build lab-tools ## Run that fleet until Ctrl-C, and print its kubeconfigs
	@go build -o $(BIN)/demo ./test/demo
	@exec $(BIN)/demo -keep

.PHONY: test-e2e
test-e2e: build lab-tools ## Run the end-to-end tests, or those matching RUN
	go test -count=1 -tags e2e -timeout 20m -run '$(RUN)' ./test/e2e ./test/lab
