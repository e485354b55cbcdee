.PHONY: generate
generate: $(BIN)/helm ## Render the plain installs in config/ from the chart
	config/generate.sh $(BIN)/helm config

.PHONY: test-config
test-config: build kube-tools $(BIN)/helm $(BIN)/promtool ## Test the chart, the alerts, the dashboard and certfence's own TLS
	go test -count=1 -tags integration -skip TestImage ./test/config

# This is not part of "make test", because a static binary shares few compiled packages with an ordinary one.
.PHONY: test-image
test-image: build kube-tools $(BIN)/helm ## Follow the Dockerfile without Docker, and serve from the result
	go test -count=1 -tags integration -run TestImage ./test/config

# The end-to-end tests run the shipped alerts on what they scrape.
test-e2e: $(BIN)/promtool

VERSION := $(shell awk '/^appVersion:/ { print $$2 }' config/chart/Chart.yaml)

# A release's image is REGISTRY/certfence, and its chart is REGISTRY/charts/certfence.
export REGISTRY

.PHONY: snapshot
snapshot: $(BIN)/goreleaser ## Build a release's archives, checksums and krew manifest in dist/, and publish nothing
	$(BIN)/goreleaser release --clean --snapshot --skip docker

.PHONY: chart
chart: $(BIN)/helm ## Package the chart in dist/, with REGISTRY/certfence as its image
	$(if $(REGISTRY),,$(error set REGISTRY, as in ghcr.io/OWNER))
	rm -rf dist/chart && mkdir -p dist && cp -R config/chart dist
	sed 's|^  repository: certfence$$|  repository: $(REGISTRY)/certfence|' config/chart/values.yaml >dist/chart/values.yaml
	$(BIN)/helm package dist/chart --destination dist

.PHONY: release
release: $(BIN)/goreleaser $(BIN)/helm ## Publish the tagged commit to GitHub and REGISTRY, as the release workflow does
	$(if $(REGISTRY),,$(error set REGISTRY, as in ghcr.io/OWNER))
	@git tag --points-at HEAD | grep -qxF v$(VERSION) || { echo "the chart is $(VERSION), so tag this commit v$(VERSION)" >&2; exit 1; }
	GORELEASER_CURRENT_TAG=v$(VERSION) $(BIN)/goreleaser release --clean
	$(MAKE) chart
	$(BIN)/helm push dist/certfence-$(VERSION).tgz oci://$(REGISTRY)/charts
