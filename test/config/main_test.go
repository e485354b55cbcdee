//go:build integration

package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	root      = "../.."
	chart     = root + "/config/chart"
	namespace = "certfence"
)

// One API server serves all tests, in turn. It has no controllers and no kubelet.
var (
	adminConfig     *rest.Config
	admin           client.Client
	adminKubeconfig string
)

func TestMain(m *testing.M) {
	if err := runWithAPIServer(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithAPIServer(m *testing.M) (err error) {
	log.SetLogger(logr.Discard())
	dirs, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager", "sigs.k8s.io/gateway-api").Output()
	if err != nil {
		return fmt.Errorf("find the CRDs: %w", err)
	}
	certManager, gatewayAPI, _ := strings.Cut(strings.TrimSpace(string(dirs)), "\n")
	env := &envtest.Environment{
		BinaryAssetsDirectory:    root + "/bin",
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 2 * time.Minute,
		ErrorIfCRDPathMissing:    true,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: time.Minute},
		CRDDirectoryPaths: []string{
			certManager + "/deploy/crds",
			gatewayAPI + "/config/crd/standard/gateway.networking.k8s.io_gateways.yaml",
			gatewayAPI + "/config/crd/standard/gateway.networking.k8s.io_listenersets.yaml",
		},
	}
	env.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	if adminConfig, err = env.Start(); err != nil {
		return fmt.Errorf("start the API server (run make test-config): %w", err)
	}
	defer func() { err = errors.Join(err, env.Stop()) }()

	if err := errors.Join(cmapi.AddToScheme(scheme.Scheme), cmacme.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	if admin, err = client.New(adminConfig, client.Options{}); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "certfence-config")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	adminKubeconfig = filepath.Join(dir, "kubeconfig")
	if err := os.WriteFile(adminKubeconfig, env.KubeConfig, 0o600); err != nil {
		return err
	}
	if _, err := try("kubectl", "apply", "-f", root+"/config/member/namespace.yaml", "-f", root+"/config/control-plane/host/namespace.yaml"); err != nil {
		return err
	}
	m.Run()
	return nil
}

// try runs a program from bin/, as the API server's administrator.
func try(program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(root+"/bin/"+program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+adminKubeconfig, "KUBECACHEDIR="+filepath.Dir(adminKubeconfig))
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, stdout, &stderr)
	}
	return string(stdout), nil
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	stdout, err := try(program, args...)
	must(t, err)
	return stdout
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func eventually(t *testing.T, limit time.Duration, check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatalf("after %s: %v", limit, last)
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().String()
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

// install applies a plain install's manifests for the length of the test.
func install(t *testing.T, name string) {
	t.Helper()
	manifests := root + "/config/" + name + "/manifests.yaml"
	t.Cleanup(func() {
		run(t, "kubectl", "delete", "--ignore-not-found", "--wait=false", "-f", manifests)
		finishUninstall(t)
	})
	run(t, "kubectl", "apply", "-f", manifests)
}

// finishUninstall removes the CA, and waits for the API server to drop the
// control plane's admission policy, which it does up to a second late.
func finishUninstall(t *testing.T) {
	t.Helper()
	must(t, client.IgnoreNotFound(admin.Delete(context.Background(), &corev1.Secret{ObjectMeta: named("certfence-ca")})))
	eventually(t, 10*time.Second, func() error {
		return admin.Create(context.Background(), &admissionv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: "probe", Labels: map[string]string{"certfence.io/role": "member"}},
		}, client.DryRunAll)
	})
}

// serviceAccountConfig is certfence's own view of the API server.
func serviceAccountConfig(t *testing.T) *rest.Config {
	t.Helper()
	request := &authenticationv1.TokenRequest{}
	must(t, admin.SubResource("token").Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: named("certfence")}, request))
	config := rest.AnonymousClientConfig(adminConfig)
	config.BearerToken = request.Status.Token
	return config
}
