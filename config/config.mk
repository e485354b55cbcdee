.PHONY: generate
generate: $(BIN)/helm ## Render the plain installs in config/ from the chart
	config/generate.sh $(BIN)/helm config

.PHONY: test-config
test-config: build kube-tools $(BIN)/helm $(BIN)/promtool ## Test the chart, the alerts, the dashboard, the image and certfence's own TLS
	go test -count=1 -tags integration ./test/config/...

IMAGE ?= certfence:$(VERSION)
VERSION ?= $(shell awk '/^appVersion:/ { print $$2 }' config/chart/Chart.yaml)

.PHONY: image
image: ## Build the image with Docker, named IMAGE
	docker build --build-arg VERSION=$(VERSION) --tag $(IMAGE) .

# The end-to-end tests run the shipped alerts on what they scrape.
test-e2e: $(BIN)/promtool
