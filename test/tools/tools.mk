# The programs that the tests and the lab run. Each is a file in bin/, fetched
# or built once: from conda-forge where micromamba is present, otherwise from
# its makers.

KUBERNETES_VERSION    := 1.34.3
HELM_VERSION          := 4.2.0
PROMETHEUS_VERSION    := 2.42.0
GOLANGCI_LINT_VERSION := 2.12.2

KUBE_TOOLS    := $(addprefix $(BIN)/,kube-apiserver kube-controller-manager kubectl etcd)
ACME_TOOLS    := $(addprefix $(BIN)/,cert-manager pebble)
KARMADA_TOOLS := $(addprefix $(BIN)/karmada-,controller-manager scheduler webhook aggregated-apiserver)

.PHONY: kube-tools
kube-tools: $(KUBE_TOOLS) ## Fetch kube-apiserver, kube-controller-manager, kubectl and etcd

.PHONY: lab-tools
lab-tools: $(KUBE_TOOLS) $(BIN)/helm $(ACME_TOOLS) $(KARMADA_TOOLS) ## Fetch and build everything that the lab runs

# go-build builds package $(2) of the module in $(1) as the target.
define go-build
@echo "Building $(@F)"
@go -C $(1) build -v -ldflags='-s -w' -o $@ $(2) $(progress)
@touch $@
endef

$(BIN)/cert-manager: test/tools/acme/go.mod $(wildcard test/tools/acme/cert-manager/*.go)
	$(call go-build,test/tools/acme,./cert-manager)

$(BIN)/pebble: test/tools/acme/go.mod
	$(call go-build,test/tools/acme,github.com/letsencrypt/pebble/v2/cmd/pebble)

$(KARMADA_TOOLS): $(BIN)/karmada-%: test/tools/karmada/go.mod
	$(call go-build,test/tools/karmada,github.com/karmada-io/karmada/cmd/$*)

OS   := $(shell go env GOHOSTOS)
ARCH := $(shell go env GOHOSTARCH)

# unpack saves file $(2) of the archive at URL $(1) as the target.
define unpack
@echo "Fetching $(@F)"
@mkdir -p $(BIN) && curl -fsSL -o $@.archive $(1) && tar -xOf $@.archive $(2) >$@.part
@chmod +x $@.part && mv $@.part $@ && rm $@.archive
endef

ifneq ($(shell command -v micromamba),)

ETCD_VERSION := 3.4.16

# conda installs package $(1) at version $(2) under bin/ and links the target to it.
define conda
@echo "Fetching $(@F) $(2)"
@test -x $(BIN)/.conda/$(1)-$(2)/bin/$(@F) || \
	micromamba create --quiet --yes --prefix $(BIN)/.conda/$(1)-$(2) --override-channels -c conda-forge $(1)=$(2) >/dev/null
@ln -sf .conda/$(1)-$(2)/bin/$(@F) $@
@test -x $@
endef

$(BIN)/kube-apiserver:
	$(call conda,kubernetes-server,$(KUBERNETES_VERSION))
$(BIN)/kube-controller-manager: | $(BIN)/kube-apiserver
	$(call conda,kubernetes-server,$(KUBERNETES_VERSION))
$(BIN)/kubectl:
	$(call conda,kubernetes-client,$(KUBERNETES_VERSION))
$(BIN)/etcd:
	$(call conda,etcd,$(ETCD_VERSION))
$(BIN)/helm:
	$(call conda,kubernetes-helm,$(HELM_VERSION))
$(BIN)/golangci-lint:
	$(call conda,golangci-lint,$(GOLANGCI_LINT_VERSION))

else

# conda-forge's etcd is too old to have been released for Apple silicon.
ETCD_VERSION := 3.6.5

# download saves URL $(1) as the target.
define download
@echo "Fetching $(@F)"
@curl -fsSL --create-dirs -o $@.part $(1) && chmod +x $@.part && mv $@.part $@
endef

ifeq ($(OS),darwin)
# Kubernetes releases no servers for macOS, so they are built from its source.
KUBERNETES_SOURCE := $(BIN)/.src/kubernetes-$(KUBERNETES_VERSION)
$(KUBERNETES_SOURCE):
	git clone --quiet --depth 1 --branch v$(KUBERNETES_VERSION) https://github.com/kubernetes/kubernetes $@
$(BIN)/kube-apiserver $(BIN)/kube-controller-manager: | $(KUBERNETES_SOURCE)
	$(call go-build,$(KUBERNETES_SOURCE),./cmd/$(@F))
ETCD_ARCHIVE := zip
else
$(BIN)/kube-apiserver $(BIN)/kube-controller-manager:
	$(call download,https://dl.k8s.io/v$(KUBERNETES_VERSION)/bin/$(OS)/$(ARCH)/$(@F))
ETCD_ARCHIVE := tar.gz
endif

ETCD_RELEASE := etcd-v$(ETCD_VERSION)-$(OS)-$(ARCH)

$(BIN)/kubectl:
	$(call download,https://dl.k8s.io/v$(KUBERNETES_VERSION)/bin/$(OS)/$(ARCH)/kubectl)
$(BIN)/etcd:
	$(call unpack,https://github.com/etcd-io/etcd/releases/download/v$(ETCD_VERSION)/$(ETCD_RELEASE).$(ETCD_ARCHIVE),$(ETCD_RELEASE)/etcd)
$(BIN)/helm:
	GOBIN=$(BIN) go install helm.sh/helm/v4/cmd/helm@v$(HELM_VERSION)
$(BIN)/golangci-lint:
	GOBIN=$(BIN) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)

endif

# conda-forge's Prometheus has no promtool. Debian 12 has this same version, and
# unpacking it with package lists of our own needs no root.
ifneq ($(shell grep -s '^VERSION_CODENAME=bookworm$$' /etc/os-release),)
APT := apt-get -qq -o Dir::State::Lists=$(BIN)/.apt/lists -o Dir::Cache=$(BIN)/.apt -o APT::Sandbox::User=$(shell id -un)
$(BIN)/promtool:
	@echo "Fetching promtool"
	@mkdir -p $(BIN)/.apt/lists/partial
	@cd $(BIN)/.apt && $(APT) update && $(APT) download prometheus && dpkg-deb -x prometheus_*.deb .
	@mv $(BIN)/.apt/usr/bin/promtool $@ && rm -r $(BIN)/.apt
else
PROMETHEUS_RELEASE := prometheus-$(PROMETHEUS_VERSION).$(OS)-$(ARCH)
$(BIN)/promtool:
	$(call unpack,https://github.com/prometheus/prometheus/releases/download/v$(PROMETHEUS_VERSION)/$(PROMETHEUS_RELEASE).tar.gz,$(PROMETHEUS_RELEASE)/promtool)
endif
