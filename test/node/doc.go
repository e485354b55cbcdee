// Package node tests the chart under a real kubelet, kube-proxy and containerd, in a virtual machine that qemu
// emulates. The control plane runs outside it, on loopback. "make test-node" runs it, with no root and no KVM.
package node
