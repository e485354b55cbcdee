//go:build integration

package config

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// An image stands in for the one that a container engine would make from the
// Dockerfile: a directory with the same files, entered as the same user.
type image struct {
	root       string
	entrypoint string
	uid, gid   int
}

// buildImage runs the Dockerfile's build command, with the local Go, on what .dockerignore lets through.
func buildImage(t *testing.T, version string) image {
	t.Helper()
	source := t.TempDir()
	for _, line := range regexp.MustCompile(`(?m)^!(.+)$`).FindAllStringSubmatch(readFile(t, root+"/.dockerignore"), -1) {
		must(t, exec.Command("cp", "-R", filepath.Join(root, line[1]), source).Run())
	}

	built := image{root: t.TempDir()}
	must(t, os.Chmod(built.root, 0o755))
	for line := range strings.Lines(strings.ReplaceAll(readFile(t, root+"/Dockerfile"), "\\\n", "")) {
		switch instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " "); {
		case instruction == "RUN" && strings.Contains(rest, "go build"):
			build := exec.Command("sh", "-c", rest)
			build.Dir = source
			build.Env = append(os.Environ(), "VERSION="+version, "TARGETOS=linux", "TARGETARCH="+runtime.GOARCH)
			if output, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", rest, err, output)
			}
		case instruction == "COPY" && strings.HasPrefix(rest, "--from=build /src/"):
			from, to, _ := strings.Cut(strings.TrimPrefix(rest, "--from=build /src/"), " ")
			must(t, os.Rename(filepath.Join(source, from), filepath.Join(built.root, to)))
		case instruction == "USER":
			_, err := fmt.Sscanf(rest, "%d:%d", &built.uid, &built.gid)
			must(t, err)
		case instruction == "ENTRYPOINT":
			built.entrypoint = strings.Trim(rest, `[]"`)
		}
	}
	return built
}

func (i image) command(args ...string) *exec.Cmd {
	cmd := exec.Command(i.entrypoint, args...)
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: i.root, Credential: &syscall.Credential{Uid: uint32(i.uid), Gid: uint32(i.gid)}}
	if os.Geteuid() != 0 {
		// Others than root may change root and user only in a user namespace.
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: i.uid, HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: i.gid, HostID: os.Getegid(), Size: 1}}
		cmd.SysProcAttr.Credential.NoSetGroups = true
	}
	return cmd
}

// mountKubeconfig adds the file that a Secret volume would.
func (i image) mountKubeconfig(t *testing.T, path string) {
	t.Helper()
	config := serviceAccountConfig(t)
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"karmada": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"certfence": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"karmada": {Cluster: "karmada", AuthInfo: "certfence"}},
		CurrentContext: "karmada",
	})
	must(t, err)
	path = filepath.Join(i.root, path)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, kubeconfig, 0o644))
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().String()
}

func TestImageRunsInAnEmptyRoot(t *testing.T) {
	built := buildImage(t, "1.2.3")
	if built.uid == 0 {
		t.Fatal("the image runs as root")
	}
	if output, err := built.command("version").CombinedOutput(); err != nil || !strings.HasPrefix(string(output), "certfence 1.2.3 ") {
		t.Fatalf("certfence version: %v: %s", err, output)
	}

	install(t, "control-plane/karmada")
	pointAt(t, 1) // Only readiness is under test, and the shipped URL's name must not be looked up.
	container := only[appsv1.Deployment](t, kustomize(t, "control-plane/host"), "Deployment").Spec.Template.Spec.Containers[0]
	built.mountKubeconfig(t, container.VolumeMounts[0].MountPath+"/kubeconfig")
	health := freeAddress(t)
	// The server dials itself to see that it is ready, which must work when callers need a certificate.
	must(t, os.WriteFile(filepath.Join(built.root, "callers.crt"), adminConfig.CAData, 0o644))
	server := built.command(append(container.Args, "--shutdown-delay=0", "--client-ca-file=/callers.crt",
		"--health-probe-bind-address="+health, "--metrics-bind-address="+freeAddress(t), "--webhook-bind-address="+freeAddress(t))...)
	server.Stderr = t.Output()
	must(t, server.Start())
	t.Cleanup(func() {
		must(t, server.Process.Signal(syscall.SIGTERM))
		must(t, server.Wait())
	})

	for _, path := range []string{container.LivenessProbe.HTTPGet.Path, container.ReadinessProbe.HTTPGet.Path} {
		eventually(t, 30*time.Second, func() error {
			response, err := http.Get("http://" + health + path)
			if err != nil {
				return err
			}
			must(t, response.Body.Close())
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s: %s", path, response.Status)
			}
			return nil
		})
	}
}
