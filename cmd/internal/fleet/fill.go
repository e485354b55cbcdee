package fleet

import (
	"context"
	"maps"
	"sync"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
)

// A listing is one kind that is read of each live cluster.
type listing struct {
	kind  cluster.Kind
	empty client.ObjectList
	// everywhere lists the kind in all namespaces even with -n,
	// since a solver's Gateway or a listener's Secret may be in any.
	everywhere bool
	// solvers lists only the objects with the solver's label, and only for a diagnosis.
	solvers bool
}

var listings = []listing{
	{kind: cluster.Gateway, empty: &gwapi.GatewayList{}, everywhere: true},
	{kind: cluster.ListenerSet, empty: &gwapi.ListenerSetList{}, everywhere: true},
	{kind: cluster.ClusterIssuer, empty: &cmapi.ClusterIssuerList{}, everywhere: true},
	{kind: cluster.Certificate, empty: &cmapi.CertificateList{}, everywhere: true},
	{kind: cluster.IngressClass, empty: &networkingv1.IngressClassList{}, everywhere: true},
	{kind: cluster.Ingress, empty: &networkingv1.IngressList{}, everywhere: true},
	{kind: cluster.Issuer, empty: &cmapi.IssuerList{}},
	{kind: cluster.CertificateRequest, empty: &cmapi.CertificateRequestList{}},
	{kind: cluster.Order, empty: &cmacme.OrderList{}},
	{kind: cluster.Challenge, empty: &cmacme.ChallengeList{}},
	{kind: kindHTTPRoute, empty: &gwapi.HTTPRouteList{}, solvers: true},
	{kind: kindPod, empty: &corev1.PodList{}, solvers: true},
}

// reach reads the Namespaces.
// Every cluster serves them, so a 404 is the proxy's, and must not pass for an empty cluster.
func (s *survey) reach(ctx context.Context, c *Cluster) error {
	namespaces, err := ListServed(ctx, c.Client, &corev1.NamespaceList{})
	c.Store.Add(namespaces...)
	if !s.isConfined(err) {
		return err
	}
	g := gaps{cluster.Namespace: {err: err}}
	maps.Copy(g, c.gaps)
	c.gaps = g
	return nil
}

// fill reads the rest. Without a kind that is not optional a verdict could be false, so the cluster is then unknown.
func (s *survey) fill(ctx context.Context, c *Cluster) error {
	keep := func(objects []client.Object, err error) error {
		c.Store.Add(objects...)
		return err
	}
	var mu sync.Mutex
	var lists errgroup.Group
	found := gaps{}
	for _, l := range listings {
		if l.solvers && (!s.diagnosing || c.Role == policy.ControlPlane) {
			continue
		}
		lists.Go(func() error {
			g, err := s.listKind(ctx, c, l)
			if g.err != nil {
				mu.Lock()
				defer mu.Unlock()
				found[l.kind] = g
			}
			return err
		})
	}
	if !s.Policy.Given() {
		lists.Go(func() error {
			c.PolicyErr = keep(ListServed(ctx, c.Client, &corev1.ConfigMapList{},
				client.InNamespace(s.Policy.Namespace), client.MatchingLabels{policy.ConfigMapLabel: "true"}))
			return nil
		})
	}
	if c.Role == policy.ControlPlane {
		lists.Go(func() error {
			missing := c.readKarmada(ctx)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(found, missing)
			return nil
		})
	}
	err := lists.Wait()
	maps.Copy(found, c.gaps)
	c.gaps = found
	return err
}

// listKind stores one kind's objects.
// It gives the gap that a failed list leaves, or an error if the cluster cannot be judged without the kind.
func (s *survey) listKind(ctx context.Context, c *Cluster, l listing) (gap, error) {
	listIn := func(namespace string) error {
		options := []client.ListOption{client.InNamespace(namespace)}
		if l.solvers {
			options = append(options, client.MatchingLabels{cmacme.SolverIdentificationLabelKey: "true"})
		}
		objects, err := List(ctx, c.Client, l.empty, options...)
		if err == nil {
			c.Store.Add(objects...)
		}
		return err
	}
	namespace := s.namespace
	if l.everywhere {
		namespace = ""
	}
	err := listIn(namespace)
	if s.isConfined(err) && l.everywhere && l.kind.Namespaced() {
		if retryErr := listIn(s.namespace); retryErr == nil {
			return gap{listedIn: s.namespace, err: err}, nil
		}
	}
	switch {
	case err == nil:
		return gap{}, nil
	case l.kind.Optional() || (s.isConfined(err) && l.kind != cluster.Certificate):
		return gap{err: err}, nil
	default:
		return gap{}, err
	}
}
