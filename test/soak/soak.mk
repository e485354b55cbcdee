SOAKTIME ?= 150s

.PHONY: soak
soak: build kube-tools $(BIN)/helm ## Churn a real cluster for SOAKTIME, and fail unless heap and goroutines stay flat
	go test -count=1 -tags soak -timeout 0 -v ./test/soak -duration $(SOAKTIME)
