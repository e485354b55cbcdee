package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/version"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
)

const clustersAtOnce = 16

// A survey reads live clusters, concurrently.
type survey struct {
	*Flags
	progress *cli.Progress

	clusters      []*Cluster
	read, objects atomic.Int64
}

func (s *survey) run(ctx context.Context) ([]*Cluster, error) {
	if err := s.findClusters(ctx); err != nil {
		return nil, err
	}
	var reading errgroup.Group
	reading.SetLimit(clustersAtOnce)
	for _, c := range s.clusters {
		reading.Go(func() error {
			if c.Err == nil {
				c.Err = s.fill(ctx, c)
			}
			if c.Err != nil {
				c.Store = &cluster.Store{}
			}
			s.read.Add(1)
			s.report()
			return ctx.Err()
		})
	}
	return s.clusters, reading.Wait()
}

func (s *survey) report() {
	s.progress.Show("Read %d of %s, %s", s.read.Load(), cli.Count(len(s.clusters), "cluster"), cli.Count(int(s.objects.Load()), "object"))
}

// findClusters takes several contexts as they are, and asks a single one for its members.
func (s *survey) findClusters(ctx context.Context) error {
	s.progress.Show("Looking for clusters")
	contexts := slices.Compact(slices.Sorted(slices.Values(s.contexts)))
	if len(contexts) == 0 {
		contexts = []string{""}
	}
	configs := make([]*rest.Config, len(contexts))
	for i, context := range contexts {
		var err error
		if context, configs[i], err = s.loadContext(context); err != nil {
			return err
		}
		s.clusters = append(s.clusters, connect(context, configs[i]))
	}
	var probing sync.WaitGroup
	for i, c := range s.clusters {
		if c.Err == nil {
			probing.Go(func() { c.Err = c.probe(ctx, configs[i]) })
		}
	}
	probing.Wait()
	if len(contexts) == 1 && s.clusters[0].Err == nil {
		return s.addMembers(s.clusters[0], configs[0])
	}
	return nil
}

func (s *survey) loadContext(context string) (name string, config *rest.Config, err error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(s.loadingRules(), &clientcmd.ConfigOverrides{CurrentContext: context})
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return "", nil, errors.New("there is no kubeconfig; give --kubeconfig, set KUBECONFIG, or read dumps with -f")
	}
	if err != nil {
		return "", nil, err
	}
	// The pages and the number of requests in flight bound the load, not a client-side rate.
	config.Timeout, config.QPS = s.timeout, -1
	config.UserAgent, config.WarningHandlerWithContext = "certfence/"+version.String(), rest.NoWarnings{}
	raw, err := loader.RawConfig()
	return cmp.Or(context, raw.CurrentContext, "in-cluster"), config, err
}

func connect(name string, config *rest.Config) *Cluster {
	c := &Cluster{Name: name, Store: &cluster.Store{}, secrets: secrets{turns: make(chan struct{}, maxSecretReads)}}
	c.Client, c.Err = cluster.NewClient(config)
	return c
}

// probe finds out whether the cluster is a control plane, and if so reads its Clusters.
func (c *Cluster) probe(ctx context.Context, config *rest.Config) error {
	if isKarmada, err := servesKarmada(ctx, config); err != nil || !isKarmada {
		return err
	}
	members, err := list(ctx, c.Client, &clusterv1alpha1.ClusterList{})
	c.Role = policy.ControlPlane
	c.Store.Add(members...)
	return err
}

func (s *survey) addMembers(controlPlane *Cluster, config *rest.Config) error {
	var registered []string
	for _, member := range cluster.All[*clusterv1alpha1.Cluster](controlPlane.Store) {
		registered = append(registered, member.Name)
	}
	for _, name := range s.members {
		if !slices.Contains(registered, name) {
			return fmt.Errorf("%s has no member %q", controlPlane.Name, name)
		}
	}
	for _, name := range registered {
		if len(s.members) == 0 || slices.Contains(s.members, name) {
			member := connect(name, throughProxy(config, name))
			member.KarmadaName, member.Role = name, policy.Member
			s.clusters = append(s.clusters, member)
		}
	}
	return nil
}

// fill reads what the engine needs. Without any of it a verdict could be false, so the cluster is then unknown.
func (s *survey) fill(ctx context.Context, c *Cluster) error {
	keep := func(objects []client.Object, err error) error {
		c.Store.Add(objects...)
		s.objects.Add(int64(len(objects)))
		s.report()
		return err
	}
	var lists errgroup.Group
	// Every cluster serves Namespaces, so here a 404 is the proxy's, and must not pass for an empty cluster.
	lists.Go(func() error { return keep(list(ctx, c.Client, &corev1.NamespaceList{})) })
	// A solver's Gateway may be in any namespace, and so may a listener's Secret.
	for _, empty := range []client.ObjectList{&gwapi.GatewayList{}, &gwapi.ListenerSetList{}, &cmapi.ClusterIssuerList{}, &cmapi.CertificateList{}} {
		lists.Go(func() error { return keep(List(ctx, c.Client, empty)) })
	}
	for _, empty := range []client.ObjectList{&cmapi.IssuerList{}, &cmapi.CertificateRequestList{}, &cmacme.OrderList{}, &cmacme.ChallengeList{}} {
		lists.Go(func() error { return keep(List(ctx, c.Client, empty, client.InNamespace(s.namespace))) })
	}
	if !s.Policy.Given() {
		lists.Go(func() error {
			c.PolicyErr = keep(list(ctx, c.Client, &corev1.ConfigMapList{},
				client.InNamespace(s.Policy.Namespace), client.MatchingLabels{policy.ConfigMapLabel: "true"}))
			return nil
		})
	}
	if c.Role == policy.ControlPlane {
		lists.Go(func() error {
			c.readKarmada(ctx, keep)
			return nil
		})
	}
	return lists.Wait()
}
