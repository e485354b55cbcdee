.PHONY: generate
generate: $(BIN)/helm ## Render the plain installs in config/ from the chart
	config/generate.sh $(BIN)/helm config

.PHONY: test-config
test-config: build kube-tools $(BIN)/helm $(BIN)/promtool $(BIN)/image ## Test the chart, the alerts, the dashboard, the image and certfence's own TLS
	go test -count=1 -tags integration ./test/config/...
	go -C config/image test ./...

IMAGE ?= certfence:$(VERSION)
VERSION ?= $(shell awk '/^appVersion:/ { print $$2 }' config/chart/Chart.yaml)

IMAGE_PLATFORMS ?= linux/amd64 linux/arm64
IMAGE_ARCHIVE ?= dist/certfence-$(VERSION).oci.tar
IMAGE_GOFLAGS ?= -trimpath

$(BIN)/image: config/image/go.mod $(wildcard config/image/*.go)
	$(call go-build,config/image,.)

# assemble-image builds certfence for each platform, and runs bin/image on the binaries with the flags $(1).
define assemble-image
@set -e; dir=$$(mktemp -d); trap 'rm -r "$$dir"' EXIT; binaries=(); \
for platform in $(IMAGE_PLATFORMS); do \
	echo "Building certfence for $$platform"; \
	CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -v $(IMAGE_GOFLAGS) -o "$$dir/$$platform" \
		-ldflags '-s -w -X github.com/certfence/certfence/cmd/internal/version.Version=$(VERSION)' ./cmd/certfence $(progress); \
	binaries+=("$$platform=$$dir/$$platform"); \
done; \
$(BIN)/image -name '$(IMAGE)' $(1) "$${binaries[@]}"
endef

.PHONY: image
image: $(BIN)/image ## Build the image for IMAGE_PLATFORMS as an OCI archive in dist/, without Docker
	@mkdir -p "$$(dirname '$(IMAGE_ARCHIVE)')"
	$(call assemble-image,-archive '$(IMAGE_ARCHIVE)')
	@echo "Wrote $(IMAGE_ARCHIVE)"

.PHONY: image-push
image-push: $(BIN)/image ## Build that image and push it as IMAGE
	$(call assemble-image,-push)

.PHONY: image-docker
image-docker: ## Build the image for this machine with Docker, named IMAGE
	docker build --build-arg VERSION=$(VERSION) --tag $(IMAGE) .

# The end-to-end tests run the shipped alerts on what they scrape.
test-e2e: $(BIN)/promtool
