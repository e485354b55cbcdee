# qemu and the virtual machine's files are unpacked under bin/. Nothing is installed.
$(BIN)/.qemu:
	@echo "Fetching qemu"
	$(call debs,qemu-system-x86)

# With no record of what is installed here, apt fetches every library too.
$(BIN)/.guest:
	@echo "Fetching a kernel and containerd"
	$(call debs,-o Dir::State::status=/dev/null linux-image-cloud-amd64 busybox-static \
		containerd runc containernetworking-plugins iptables kmod mount)

NODE_TOOLS := $(KUBE_TOOLS) $(addprefix $(BIN)/,helm kube-scheduler kubelet kube-proxy .qemu .guest)

.PHONY: test-node
test-node: build $(NODE_TOOLS) $(BIN)/.release/certfence ## Run the chart under a kubelet in qemu, on Debian 12 for amd64
	go test -count=1 -tags node -timeout 90m -v ./test/node
