# The programs that the tests and the lab run. Each is a file in bin/, fetched
# or built once: from conda-forge where micromamba is present, otherwise from
# its makers.

KUBERNETES_VERSION    := 1.34.3
HELM_VERSION          := 4.2.0
PROMETHEUS_VERSION    := 2.42.0
GOLANGCI_LINT_VERSION := 2.12.2
TRAEFIK_VERSION       := 3.7.1
GORELEASER_VERSION    := 2.11.2
ACTIONLINT_VERSION    := 1.7.12

KUBE_TOOLS    := $(addprefix $(BIN)/,kube-apiserver kube-controller-manager kubectl etcd)
ACME_TOOLS    := $(addprefix $(BIN)/,cert-manager pebble)
KARMADA_TOOLS := $(addprefix $(BIN)/karmada-,controller-manager scheduler webhook aggregated-apiserver agent)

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

$(BIN)/cert-manager-webhook: test/tools/acme/go.mod test/tools/acme/webhook/main.go
	$(call go-build,test/tools/acme,./webhook)

# An older cert-manager is built from the same mains, with a copy of their go.mod.
$(BIN)/cert-manager-v1.19.%/webhook: test/tools/acme/go.mod $(wildcard test/tools/acme/*/*.go)
	@echo "Building cert-manager v1.19.$*"
	@mkdir -p $(@D) && cp test/tools/acme/go.mod test/tools/acme/go.sum $(@D)
	@go mod edit -require=github.com/cert-manager/cert-manager@v1.19.$* $(@D)/go.mod
	@go -C test/tools/acme build -v -ldflags='-s -w' -mod=mod -modfile=$(@D)/go.mod -tags certmanager1.19 \
		-o $(@D) ./cert-manager ./webhook $(progress)
	@touch $@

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
$(BIN)/kube-controller-manager $(BIN)/kube-scheduler: | $(BIN)/kube-apiserver
	$(call conda,kubernetes-server,$(KUBERNETES_VERSION))
$(BIN)/kube-proxy: | $(BIN)/kubelet
$(BIN)/kubelet $(BIN)/kube-proxy:
	$(call conda,kubernetes-node,$(KUBERNETES_VERSION))
$(BIN)/kubectl:
	$(call conda,kubernetes-client,$(KUBERNETES_VERSION))
$(BIN)/etcd:
	$(call conda,etcd,$(ETCD_VERSION))
$(BIN)/helm:
	$(call conda,kubernetes-helm,$(HELM_VERSION))
$(BIN)/golangci-lint:
	$(call conda,golangci-lint,$(GOLANGCI_LINT_VERSION))
$(BIN)/traefik:
	$(call conda,traefik,$(TRAEFIK_VERSION))
$(BIN)/goreleaser:
	$(call conda,goreleaser,$(GORELEASER_VERSION))
$(BIN)/actionlint:
	$(call conda,actionlint,$(ACTIONLINT_VERSION))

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
$(addprefix $(BIN)/,kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy):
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
$(BIN)/traefik:
	$(call unpack,https://github.com/traefik/traefik/releases/download/v$(TRAEFIK_VERSION)/traefik_v$(TRAEFIK_VERSION)_$(OS)_$(ARCH).tar.gz,traefik)
$(BIN)/goreleaser:
	$(call unpack,https://github.com/goreleaser/goreleaser/releases/download/v$(GORELEASER_VERSION)/goreleaser_$(shell uname -s)_$(ARCH:amd64=x86_64).tar.gz,goreleaser)
$(BIN)/actionlint:
	GOBIN=$(BIN) go install github.com/rhysd/actionlint/cmd/actionlint@v$(ACTIONLINT_VERSION)

endif

# apt runs apt-get with its package lists and downloads in folder $(1), which needs no root.
apt = apt-get -qq -o Dir::State::Lists=$(1)/lists -o Dir::Cache=$(1) -o Debug::NoLocking=1 -o APT::Sandbox::User=$(shell id -un)

# debs unpacks Debian's packages $(1), with the libraries that the system lacks, as the target folder.
define debs
@mkdir -p $@.part/lists/partial $@.part/archives/partial
@$(call apt,$@.part) update
@$(call apt,$@.part) install --download-only --reinstall --no-install-recommends $(1)
@for package in $@.part/archives/*.deb; do dpkg-deb -x $$package $@.part/root || exit; done
@mv $@.part/root $@ && rm -r $@.part
endef

# conda-forge's Prometheus has no promtool. Debian 12 has this same version.
ifneq ($(shell grep -s '^VERSION_CODENAME=bookworm$$' /etc/os-release),)
$(BIN)/promtool:
	@echo "Fetching promtool"
	@mkdir -p $(BIN)/.apt/lists/partial
	@cd $(BIN)/.apt && $(call apt,$(BIN)/.apt) update && $(call apt,$(BIN)/.apt) download prometheus
	@cd $(BIN)/.apt && dpkg-deb -x prometheus_*.deb .
	@mv $(BIN)/.apt/usr/bin/promtool $@ && rm -r $(BIN)/.apt
else
PROMETHEUS_RELEASE := prometheus-$(PROMETHEUS_VERSION).$(OS)-$(ARCH)
$(BIN)/promtool:
	$(call unpack,https://github.com/prometheus/prometheus/releases/download/v$(PROMETHEUS_VERSION)/$(PROMETHEUS_RELEASE).tar.gz,$(PROMETHEUS_RELEASE)/promtool)
endif

# conda-forge has no DNS servers. Where there is apt, their packages are unpacked
# under bin/. Elsewhere they must be installed.
NETWORK_TOOLS := $(addprefix $(BIN)/,named dnssec-keygen dnssec-signzone unbound ip)

ifneq ($(shell command -v apt-get),)
$(BIN)/.debian:
	@echo "Fetching BIND, Unbound and iproute2"
	$(call debs,bind9 bind9-utils unbound iproute2)
$(NETWORK_TOOLS): | $(BIN)/.debian
	@ln -sf ../test/tools/debian.sh $@
else
$(NETWORK_TOOLS):
	@program=$$(PATH=$$PATH:/usr/sbin command -v $(@F)) && mkdir -p $(BIN) && ln -sf $$program $@ || \
		{ echo "$(@F) is missing: install BIND with its DNSSEC tools, Unbound and iproute2" >&2; exit 1; }
endif
