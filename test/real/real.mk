REAL_TOOLS := $(KUBE_TOOLS) $(ACME_TOOLS) $(NETWORK_TOOLS) $(addprefix $(BIN)/,helm kube-scheduler cert-manager-webhook traefik)

ifdef CERT_MANAGER
REAL_TOOLS += $(BIN)/cert-manager-$(CERT_MANAGER)/webhook
endif

.PHONY: test-real
test-real: build $(REAL_TOOLS) ## Compare the verdicts with what issues behind Traefik and BIND, and with Boulder; takes SEED, CASES, RUN, CERT_MANAGER
	$(if $(RUN),,go -C test/real/boulder test -count=1 -v . $(if $(SEED),-seed=$(SEED)))
	go test -count=1 -tags real -timeout 0 ./test/real -v -setups='$(RUN)' -cert-manager='$(CERT_MANAGER)' \
		$(if $(SEED),-seed=$(SEED)) $(if $(CASES),-cases=$(CASES))
