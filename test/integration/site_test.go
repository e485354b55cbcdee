//go:build integration

package integration

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

const (
	auditing  = "{version: 1}"
	enforcing = "{version: 1, topology: {mode: enforce}, preflight: {mode: enforce, budget: 3s}}"
)

// A site is a bare cluster that certfence guards.
type site struct {
	*lab.Cluster
	certfence *lab.Certfence
	// link carries all that certfence asks of the API server.
	link *link
	// submitter is an administrator's client that keeps warnings.
	submitter client.Client
}

var (
	sharedMember = sync.OnceValues(func() (*site, error) {
		return startSite(context.Background(), lab.ClusterOptions{}, lab.CertfenceOptions{Role: lab.Member, Replicas: 2, ReadSecrets: true})
	})
	sharedControlPlane = sync.OnceValues(func() (*site, error) {
		return startSite(context.Background(), lab.ClusterOptions{}, lab.CertfenceOptions{Role: lab.ControlPlane})
	})
)

// member lends the test the shared member, which has two replicas, under this policy.
func member(t *testing.T, policy string) *site {
	t.Helper()
	return borrow(t, sharedMember, policy)
}

// controlPlane lends the test the shared control plane, under this policy.
func controlPlane(t *testing.T, policy string) *site {
	t.Helper()
	return borrow(t, sharedControlPlane, policy)
}

// ownSite starts an enforcing site that the test may wreck. It calls t.Parallel.
func ownSite(t *testing.T, role lab.Role, options lab.ClusterOptions) *site {
	t.Helper()
	t.Parallel()
	return borrow(t, func() (*site, error) { return startSite(t.Context(), options, lab.CertfenceOptions{Role: role}) }, enforcing)
}

// borrow adds to every test that certfence must not crash, nor leave a call unanswered.
func borrow(t *testing.T, start func() (*site, error), policy string) *site {
	t.Helper()
	s, err := start()
	must(t, err)
	s.setPolicy(t, policy)
	began := time.Now()
	afterwards(t, s.certfence.NeverCrashed)
	afterwards(t, s.answeredEveryCall(began))
	return s
}

var sitesStarted atomic.Int32

func startSite(ctx context.Context, cluster lab.ClusterOptions, options lab.CertfenceOptions) (_ *site, err error) {
	s := &site{}
	if s.Cluster, err = sharedLab.StartCluster(ctx, fmt.Sprint(options.Role, sitesStarted.Add(1)), cluster); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(s.Config)
	config.WarningHandlerWithContext = warningKeeper{}
	if s.submitter, err = client.New(config, client.Options{Scheme: lab.Scheme}); err != nil {
		return nil, err
	}
	options.Args = []string{"--shutdown-delay=0s"}
	if s.certfence, err = s.InstallCertfence(ctx, options); err != nil {
		return nil, err
	}
	if s.link, err = interposeLink(ctx, s.Cluster); err != nil {
		return nil, err
	}
	return s, s.startReplicas(ctx)
}

// startReplicas waits for a leader too, whose goroutines would otherwise look like a leak.
func (s *site) startReplicas(ctx context.Context) error {
	if err := s.certfence.Start(ctx); err != nil {
		return err
	}
	return lab.Eventually(ctx, patience, s.metricIs("certfence_leader", nil, 1))
}

func (s *site) stopReplicas(ctx context.Context) error {
	for _, replica := range s.certfence.Replicas {
		if err := replica.Stop(ctx); err != nil {
			return err
		}
	}
	return nil
}

// answeredEveryCall matters because a call that fails admits, which could pass for a verdict.
func (s *site) answeredEveryCall(since time.Time) lab.Check {
	return func(context.Context) error {
		writes, err := s.Writes(lab.WriteFilter{Since: since})
		for _, write := range writes {
			// A canary may fly while its test restarts a replica.
			// The webhook for policies has only 1 s, and gives no verdict.
			if write.FailedOpen() && write.User.Username != lab.CertfenceUser && write.Object.Resource != "configmaps" {
				return fmt.Errorf("certfence did not answer about %+v: %v", write.Object, write.Annotations)
			}
		}
		return err
	}
}

func (s *site) setPolicy(t *testing.T, policy string) {
	t.Helper()
	must(t, s.certfence.SetPolicy(t.Context(), policy))
}

func (s *site) create(t *testing.T, objects ...client.Object) {
	t.Helper()
	must(t, s.CreateAll(t.Context(), objects...))
}

// deleteAfterwards is for objects that would change what a later test sees.
func (s *site) deleteAfterwards(t *testing.T, object client.Object) {
	t.Helper()
	afterwards(t, func(ctx context.Context) error { return client.IgnoreNotFound(s.Delete(ctx, object)) })
}

// newNamespace creates a namespace whose Certificates go when the test ends.
func (s *site) newNamespace(t *testing.T) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	s.create(t, namespace)
	afterwards(t, func(ctx context.Context) error {
		return s.DeleteAllOf(ctx, &cmapi.Certificate{}, client.InNamespace(namespace.Name))
	})
	return namespace.Name
}

// restartAfterwards keeps a backlog of Events from delaying those of later tests.
func (s *site) restartAfterwards(t *testing.T) {
	t.Helper()
	afterwards(t, func(ctx context.Context) error {
		if err := s.stopReplicas(ctx); err != nil {
			return err
		}
		return s.startReplicas(ctx)
	})
}

func (s *site) newCaller(t *testing.T) *lab.Caller {
	t.Helper()
	caller, err := s.certfence.NewCaller(t.Context())
	must(t, err)
	return caller
}
