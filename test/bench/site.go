package main

import (
	"context"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

const tenants = 10000

// A site is a real API server with the world in it, and one certfence that enforces.
type site struct {
	world
	lab       *lab.Lab
	cluster   *lab.Cluster
	certfence *lab.Certfence
	gateways  []*gwapi.Gateway
}

// measureWebhook takes the measures that need the real server.
func measureWebhook(ctx context.Context, l *lab.Lab, r *report) error {
	s, err := startSite(ctx, l)
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context, *report) error{s.compareWithPeers, s.measureAddedLatency, s.measureRefresh} {
		if err := step(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func startSite(ctx context.Context, l *lab.Lab) (_ *site, err error) {
	progress("Starting an API server and creating %d Gateways", tenants)
	s := &site{world: newWorld(l), lab: l, gateways: make([]*gwapi.Gateway, tenants)}
	if s.cluster, err = l.StartCluster(ctx, "bench", lab.ClusterOptions{}); err != nil {
		return nil, err
	}
	objects := []client.Object{lab.Namespace(s.solver.Namespace), lab.Namespace(s.owner.Namespace), s.good, s.bad, s.solver, s.owner}
	for i := range tenantNamespaces {
		objects = append(objects, lab.Namespace(tenantNamespace(i)))
	}
	if err := s.cluster.CreateAll(ctx, objects...); err != nil {
		return nil, err
	}
	if err := forEachTenant(ctx, func(ctx context.Context, i int) error {
		s.gateways[i] = s.tenantGateway(i)
		return s.cluster.Create(ctx, s.gateways[i])
	}); err != nil {
		return nil, err
	}
	s.certfence, err = s.cluster.StartCertfence(ctx, lab.CertfenceOptions{
		Role: lab.Standalone, Policy: `{topology: {mode: enforce}, preflight: {mode: enforce}}`,
		// A restart is to begin refreshing at once.
		Args: []string{"--leader-elect=false", "--shutdown-delay=0"},
	})
	return s, err
}

// issue creates a tenant's Certificate, through the webhooks, with the status of an issued one.
func (s *site) issue(ctx context.Context, i int) error {
	cert := s.tenantCertificate(i, s.gateways[i])
	if err := s.cluster.Create(ctx, cert, client.FieldOwner(lab.ShimManager)); err != nil {
		return err
	}
	now, expiry := metav1.Now(), metav1.NewTime(time.Now().AddDate(0, 3, 0))
	created := cert.DeepCopy()
	cert.Status = cmapi.CertificateStatus{
		Revision: new(1), NotBefore: &now, NotAfter: &expiry, RenewalTime: &expiry,
		Conditions: []cmapi.CertificateCondition{{
			Type: cmapi.CertificateConditionReady, Status: cmmeta.ConditionTrue, LastTransitionTime: &now,
			Reason: "Ready", Message: "Certificate is up to date and has not expired",
		}},
	}
	return s.cluster.Status().Patch(ctx, cert, client.MergeFrom(created))
}

func forEachTenant(ctx context.Context, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for i := range tenants {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
