//go:build node

package node

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/client-go/rest"

	"github.com/certfence/certfence/test/lab"
)

const (
	// apiServerAddress is on qemu's own network, where it is the only way out of the machine.
	apiServerAddress = "10.0.2.100"
	serviceRange     = "10.96.0.0/16"
	apiServerService = "10.96.0.1"
)

// egress sends the API server's calls to Services and kubelets through a proxy at a Unix socket.
const egress = `
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`

// startCluster returns a cluster with one Ready node, which has the images of this commit and of the last release.
func startCluster(t *testing.T) *cluster {
	l := lab.ForTest(t)
	proxy := forward(t, filepath.Join(l.Dir, "proxy.sock"))
	c, err := l.StartCluster(t.Context(), "node", lab.ClusterOptions{
		Addresses: []net.IP{net.ParseIP(apiServerAddress), net.ParseIP(apiServerService)},
		APIServerFlags: map[string]string{
			"advertise-address": apiServerAddress, "endpoint-reconciler-type": "lease", "service-cluster-ip-range": serviceRange,
			"disable-admission-plugins": "", "kubelet-preferred-address-types": "InternalIP",
			"egress-selector-config-file": write(t, l.Dir, "egress.yaml", fmt.Appendf(nil, egress, filepath.Join(l.Dir, "proxy.sock"))),
		},
	})
	must(t, err)

	start := func(name, program string, env []string, args ...string) {
		_, err := l.StartProgram(t.Context(), name, program, args, env, func(context.Context) error { return nil })
		must(t, err)
	}
	common := []string{"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	start("scheduler", "kube-scheduler", nil, common...)
	start("controller-manager", "kube-controller-manager", nil, append(common, "--node-monitor-grace-period=10m")...)

	port := netip.MustParseAddrPort(strings.Trim(strings.TrimPrefix(c.Config.Host, "https://"), "/")).Port()
	inside := rest.CopyConfig(c.Config)
	inside.Host = fmt.Sprintf("https://%s:%d", apiServerAddress, port)
	kubeconfig, err := c.WriteKubeconfig("node", inside)
	must(t, err)
	kernels, err := filepath.Glob(bin(t, ".guest/boot/vmlinuz-*"))
	must(t, err)
	libraries := bin(t, ".qemu/usr/lib/x86_64-linux-gnu")
	start("machine", ".qemu/usr/bin/qemu-system-x86_64",
		[]string{"LD_LIBRARY_PATH=" + libraries + ":" + bin(t, ".qemu/lib/x86_64-linux-gnu"), "QEMU_MODULE_DIR=" + libraries + "/qemu"},
		"-L", bin(t, ".qemu/usr/share/qemu"), "-L", bin(t, ".qemu/usr/share/seabios"),
		"-accel", "tcg", "-smp", "2", "-m", "3G", "-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-kernel", kernels[0], "-initrd", initramfs(t, l.Dir, kubeconfig), "-append", "console=ttyS0 quiet panic=-1 mitigations=off",
		"-device", "virtio-net-pci,netdev=net,romfile=",
		"-netdev", fmt.Sprintf("user,id=net,restrict=on,hostfwd=tcp:%s-:1080,guestfwd=tcp:%s:%d-cmd:%s nc 127.0.0.1 %[3]d",
			proxy, apiServerAddress, port, bin(t, ".guest/bin/busybox")),
	)
	node := &cluster{lab: l, kubeconfig: c.Kubeconfig}
	node.await(t, "True", "kubectl", "get", "node/node", "-o", `jsonpath={.status.conditions[?(@.type=="Ready")].status}`)
	return node
}

// forward joins each connection to the socket with one to a free loopback address, which it returns.
func forward(t *testing.T, socket string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	listener, err := net.Listen("unix", socket)
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", free.Addr().String())
			if err != nil {
				_ = near.Close()
				continue
			}
			go pipe(near, far)
			go pipe(far, near)
		}
	}()
	return free.Addr().String()
}

// initramfs packs Debian's files, and after them this run's, as the machine's root.
func initramfs(t *testing.T, dir, kubeconfig string) string {
	files := filepath.Join(dir, "root/node")
	must(t, os.CopyFS(files, os.DirFS("guest")))
	write(t, files, "pause.tar", image(t, "pause:1", bin(t, ".guest/bin/busybox"), "sleep", "365d"))
	for _, source := range []string{"../..", bin(t, ".release")} {
		version := chartVersion(t, source)
		run(t, source, `CGO_ENABLED=0 go build -buildvcs=false -o "$1" -ldflags "$2" ./cmd/certfence`,
			filepath.Join(dir, "certfence"), "-s -w -X github.com/certfence/certfence/cmd/internal/cli.version="+version)
		write(t, files, version+".tar", image(t, "certfence:"+version, filepath.Join(dir, "certfence")))
	}
	run(t, files, `cp "$1/kubelet" "$1/kube-proxy" . && cp "$2" kubeconfig && mv init.sh ../init`, bin(t, "."), kubeconfig)
	run(t, dir, `for root in "$1" root; do (cd "$root" && find . | "$1/bin/busybox" cpio -o -H newc -R 0:0); done >initramfs`, bin(t, ".guest"))
	return filepath.Join(dir, "initramfs")
}

// image stands in for "docker build" and "docker save". It has the user and entry point that the Dockerfile gives.
func image(t *testing.T, name, program string, args ...string) []byte {
	binary, err := os.ReadFile(program)
	must(t, err)
	layer := archive(t, fstest.MapFS{filepath.Base(program): {Data: binary, Mode: 0o755}})
	entrypoint := strings.Join(append([]string{"/" + filepath.Base(program)}, args...), `", "`)
	return archive(t, fstest.MapFS{
		"layer.tar":     {Data: layer},
		"manifest.json": {Data: fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, name)},
		"config.json": {Data: fmt.Appendf(nil, `{"os": "linux", "architecture": "amd64",
			"config": {"User": "65532:65532", "Entrypoint": ["%s"]},
			"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`, entrypoint, sha256.Sum256(layer))},
	})
}

func archive(t *testing.T, files fstest.MapFS) []byte {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	must(t, writer.AddFS(files))
	must(t, writer.Close())
	return buffer.Bytes()
}

func run(t *testing.T, dir, script string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-euo", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func bin(t *testing.T, name string) string {
	root, err := lab.Root()
	must(t, err)
	return filepath.Join(root, "bin", name)
}

func write(t *testing.T, dir, name string, content []byte) string {
	must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	return filepath.Join(dir, name)
}
