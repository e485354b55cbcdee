//go:build integration

package config

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// An image stands in for a container: a directory with the image's files, entered as its user.
type image struct {
	root       string
	entrypoint string
	uid, gid   int
}

// followDockerfile runs the Dockerfile's build command, with the local Go, on what .dockerignore lets through.
func followDockerfile(t *testing.T, version string) image {
	t.Helper()
	source := t.TempDir()
	for _, line := range regexp.MustCompile(`(?m)^!(.+)$`).FindAllStringSubmatch(readFile(t, root+"/.dockerignore"), -1) {
		must(t, exec.Command("cp", "-R", filepath.Join(root, line[1]), source).Run())
	}

	built := image{root: t.TempDir()}
	must(t, os.Chmod(built.root, 0o755))
	var inImage bool
	for line := range strings.Lines(strings.ReplaceAll(readFile(t, root+"/Dockerfile"), "\\\n", "")) {
		switch instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " "); {
		case instruction == "RUN" && strings.Contains(rest, "go build"):
			build := exec.Command("sh", "-c", rest)
			build.Dir = source
			build.Env = append(os.Environ(), "VERSION="+version, "TARGETOS=linux", "TARGETARCH="+runtime.GOARCH)
			if output, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", rest, err, output)
			}
		case instruction == "FROM":
			// The release stage takes its binary from GoReleaser.
			inImage = !strings.HasSuffix(rest, " AS build") && !strings.HasSuffix(rest, " AS release")
		case instruction == "COPY" && inImage:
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

func (i image) describe(t *testing.T) string {
	t.Helper()
	version, err := i.command("version").CombinedOutput()
	must(t, err)
	files, err := fs.Glob(os.DirFS(i.root), "*")
	must(t, err)
	return fmt.Sprintf("user %d:%d, entry point %s, files %s, %s", i.uid, i.gid, i.entrypoint, files, version)
}

func TestImage(t *testing.T) {
	built := followDockerfile(t, "1.2.3")
	const want = "user 65532:65532, entry point /certfence, files [LICENSE certfence], certfence 1.2.3 "
	if got := built.describe(t); !strings.HasPrefix(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}

	install(t, "control-plane/karmada")
	t.Cleanup(func() {
		run(t, "kubectl", "-n", namespace, "delete", "--ignore-not-found", "lease/certfence", "configmap/certfence-status")
	})
	webhooks, health := freeAddress(t), freeAddress(t)
	pointAt(t, int(netip.MustParseAddrPort(webhooks).Port()))
	container := only[appsv1.Deployment](t, kustomize(t, "control-plane/host"), "Deployment").Spec.Template.Spec.Containers[0]
	built.mountKubeconfig(t, container.VolumeMounts[0].MountPath+"/kubeconfig")
	serve := func(t *testing.T, args ...string) {
		t.Helper()
		server := built.command(slices.Concat(container.Args, args, []string{
			"--shutdown-delay=0", "--canary-interval=500ms", "--health-probe-bind-address=" + health,
			"--metrics-bind-address=" + freeAddress(t), "--webhook-bind-address=" + webhooks,
		})...)
		server.Stderr = t.Output()
		must(t, server.Start())
		t.Cleanup(func() {
			must(t, server.Process.Signal(syscall.SIGTERM))
			must(t, server.Wait())
		})
		awaitOK(t, "http://"+health+container.LivenessProbe.HTTPGet.Path)
		awaitOK(t, "http://"+health+container.ReadinessProbe.HTTPGet.Path)
	}

	// The server dials itself to see that it is ready, which must work when callers need a certificate.
	t.Run("status tells that the API server cannot get in", func(t *testing.T) {
		must(t, os.WriteFile(filepath.Join(built.root, "callers.crt"), adminConfig.CAData, 0o644))
		serve(t, "--client-ca-file=/callers.crt")
		awaitStatus(t, "the API server cannot reach its webhooks")
	})
	t.Run("a sole replica is running without an election", func(t *testing.T) {
		serve(t, "--leader-elect=false")
		awaitStatus(t, "running  1.2.3")
	})
}

func awaitOK(t *testing.T, url string) {
	t.Helper()
	eventually(t, time.Minute, func() error {
		response, err := http.Get(url)
		if err != nil {
			return err
		}
		must(t, response.Body.Close())
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", url, response.Status)
		}
		return nil
	})
}

func awaitStatus(t *testing.T, want string) {
	t.Helper()
	eventually(t, time.Minute, func() error {
		// With exit status 1, the output is in the error.
		output, err := try("certfence", "status")
		if got := fmt.Sprint(output, err); !strings.Contains(got, want) {
			return fmt.Errorf("want %q in\n%s", want, got)
		}
		return nil
	})
}
