//go:build real && linux

package real

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/certfence/certfence/test/lab"
)

// startTimeout is how long anything may take to come up, on a busy machine.
const startTimeout = 4 * time.Minute

// A site is one cluster with everything that an issuance passes through.
type site struct {
	*lab.Cluster

	t         *testing.T
	lab       *lab.Lab
	certfence *lab.Certfence
	// cache makes it cheap to poll the cluster.
	cache client.Reader
}

func startSite(t *testing.T, setups []*setup) *site {
	// The lab listens on loopback from the start, which works while it is still down.
	s := &site{t: t, lab: lab.ForTest(t)}
	startNetwork(t, s.lab)
	startDNS(t, s.lab, setups)

	var err error
	s.Cluster, err = s.lab.StartCluster(t.Context(), "site", lab.ClusterOptions{WithoutCRDs: true})
	must(t, err)
	s.installCRDs()
	s.startCache()
	s.startNode()
	s.startTraefik()
	s.startCertManager()
	s.certfence, err = s.StartCertfence(t.Context(), lab.CertfenceOptions{Role: lab.Standalone, Policy: policyText()})
	must(t, err)
	return s
}

// policyText returns a policy that enforces as much as a policy can, outside the exempt namespaces.
func policyText(exempt ...string) string {
	text := `version: 1
topology:
  mode: enforce
  scope: all
  shims: [gateway, ingress]
  holdRenewals: true
  controlPlaneIssuers: [ClusterIssuer/` + controlPlaneSetup + `]
preflight:
  mode: enforce
  holdRenewals: true
  budget: 3s
  edge: {addresses: [` + edgeRange + `], proxies: [` + cdnAddress + `]}
  authorities:
  - {directory: "` + pebbleDirectory + `", public: true}
  - {directory: "` + limitingDirectory + `", public: true}
  resolvers: ["` + resolver + `:53"]
`
	if len(exempt) > 0 {
		text += fmt.Sprintf("exemptions: [{namespaces: [%s]}]\n", strings.Join(exempt, ", "))
	}
	return text
}

// installCRDs installs cert-manager's CRDs and all of Gateway API's standard channel, which Traefik needs.
func (s *site) installCRDs() {
	certManagerModule := "github.com/cert-manager/cert-manager"
	if *certManager != "" {
		certManagerModule += "@" + *certManager
	}
	_, err := envtest.InstallCRDs(s.Config, envtest.CRDInstallOptions{MaxTime: startTimeout, Paths: []string{
		filepath.Join(s.moduleDir(certManagerModule), "deploy/crds"),
		filepath.Join(s.moduleDir("sigs.k8s.io/gateway-api"), "config/crd/standard"),
	}})
	must(s.t, err)
}

func (s *site) startCache() {
	watched, err := cache.New(s.Config, cache.Options{Scheme: lab.Scheme})
	must(s.t, err)
	s.background(func(ctx context.Context) {
		if err := watched.Start(ctx); err != nil {
			s.t.Error(err)
		}
	})
	watched.WaitForCacheSync(s.t.Context())
	s.cache = watched
}

// background runs the function until the test ends.
func (s *site) background(run func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { run(s.t.Context()) })
	s.t.Cleanup(running.Wait)
}

func (s *site) moduleDir(module string) string {
	cmd := exec.CommandContext(s.t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", module)
	cmd.Stderr = os.Stderr
	dir, err := cmd.Output()
	must(s.t, err)
	return strings.TrimSpace(string(dir))
}

// start runs a program from bin/ until the test ends.
func (s *site) start(name, program string, ready lab.Check, args []string, env ...string) {
	_, err := s.lab.StartProgram(s.t.Context(), name, program, args, env, ready)
	must(s.t, err)
}

func (s *site) writeFile(name string, content []byte) string {
	path := filepath.Join(s.lab.Dir, name)
	must(s.t, os.WriteFile(path, content, 0o600))
	return path
}

func (s *site) eventually(check lab.Check) {
	s.t.Helper()
	must(s.t, lab.Eventually(s.t.Context(), startTimeout, check))
}
