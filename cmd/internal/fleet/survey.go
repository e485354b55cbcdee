package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// secretsPerUpdate keeps a slow terminal from slowing the reads.
const secretsPerUpdate = 25

// A survey finds live clusters and reads them.
type survey struct {
	*Flags
	progress *cli.Progress
	clusters []*Cluster
	// These count the clusters in all and those that are done, and the reads by name, which are nearly all of Secrets.
	total         int
	done, secrets atomic.Int64
}

func (s *survey) showProgress() {
	s.progress.Show("Done with %d of %s; read %s",
		s.done.Load(), finding.Count(s.total, "cluster"), finding.Count(int(s.secrets.Load()), "Secret"))
}

// findClusters takes several contexts as they are, and asks a single one for its members.
func (s *survey) findClusters(ctx context.Context) error {
	if len(s.members) > 0 && len(s.contexts) > 1 {
		return errors.New("--member needs a single --context, the control plane's")
	}
	s.progress.Show("Looking for clusters")
	contexts := slices.Compact(slices.Sorted(slices.Values(s.contexts)))
	if len(contexts) == 0 {
		contexts = []string{""}
	}
	configs := make([]*rest.Config, len(contexts))
	for i, kubeContext := range contexts {
		name, config, err := s.loadContext(kubeContext)
		if err != nil {
			return err
		}
		configs[i] = config
		s.clusters = append(s.clusters, connect(name, config))
	}
	var probing sync.WaitGroup
	for _, c := range s.clusters {
		if c.Err == nil {
			probing.Go(func() { c.Err = s.probe(ctx, c) })
		}
	}
	probing.Wait()
	if len(contexts) == 1 && s.clusters[0].Err == nil {
		return s.addMembers(s.clusters[0], configs[0])
	}
	return nil
}

func (s *survey) loadContext(context string) (name string, config *rest.Config, err error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(s.loadingRules(),
		&clientcmd.ConfigOverrides{CurrentContext: context})
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return "", nil, errors.New("there is no kubeconfig; give --kubeconfig, set KUBECONFIG, or read dumps with -f")
	}
	if err != nil {
		return "", nil, err
	}
	// The pages and the number of requests in flight bound the load, not a client-side rate.
	config.Timeout, config.QPS = s.timeout, -1
	config.UserAgent, config.WarningHandlerWithContext = "certfence/"+cli.Version(), rest.NoWarnings{}
	raw, err := loader.RawConfig()
	return cmp.Or(context, raw.CurrentContext, "in-cluster"), config, err
}

func connect(name string, config *rest.Config) *Cluster {
	reader, err := cluster.Connect(config)
	if err != nil {
		reader = cluster.Restore(&cluster.Store{}, nil)
	}
	return &Cluster{Name: name, Err: err, Reader: reader, Store: reader.Store, Client: reader.Client, Config: config}
}

// ConnectTo connects to the cluster of one kubeconfig context, and reads nothing.
func ConnectTo(kubeconfig, context string, timeout time.Duration) (*Cluster, error) {
	s := &survey{Flags: &Flags{kubeconfig: kubeconfig, timeout: timeout}}
	name, config, err := s.loadContext(context)
	if err != nil {
		return nil, err
	}
	c := connect(name, config)
	return c, c.Err
}

// throughProxy reaches a member by way of Karmada's cluster proxy, as the same user.
func throughProxy(controlPlane *rest.Config, member string) *rest.Config {
	config := rest.CopyConfig(controlPlane)
	server := strings.TrimSuffix(config.Host, "/")
	config.Host = fmt.Sprintf("%s/apis/%s/clusters/%s/proxy", server, clusterv1alpha1.GroupVersion, member)
	return config
}

// probe finds out whether the cluster is a control plane, and if so reads its Clusters.
func (s *survey) probe(ctx context.Context, c *Cluster) error {
	if isKarmada, err := c.Reader.Serves(ctx, cluster.Cluster); err != nil || !isKarmada {
		return err
	}
	c.Role = policy.ControlPlane
	scope := s.scope(cluster.Cluster)
	if err := c.Reader.Load(ctx, scope); err != nil {
		return err
	}
	err := c.Reader.ListErr(cluster.Cluster)
	if gap, _ := errors.AsType[cluster.Gap](err); gap.Cause == cluster.Forbidden && scope.Fallback != nil {
		return nil // a tenant sees the control plane alone
	}
	return err
}

func (s *survey) scope(kinds ...cluster.Kind) cluster.Scope {
	scope := cluster.Scope{
		Kinds: kinds, Namespace: s.namespace, PolicyNamespace: s.Policy.Namespace, Certificates: !s.Planning,
		OnRead: func() {
			if s.secrets.Add(1)%secretsPerUpdate == 0 {
				s.showProgress()
			}
		},
	}
	if s.namespace != "" {
		scope.Fallback = []string{s.namespace}
	}
	return scope
}

// fill lists what a cluster of its role has.
func (s *survey) fill(ctx context.Context, c *Cluster) error {
	uses := cluster.ForChecks | cluster.ForIssuance
	if !s.Policy.Given() {
		uses |= cluster.ForPolicy
	}
	if c.Role == policy.ControlPlane {
		uses |= cluster.ForPlacement | cluster.ForDelivery
	} else if !s.Planning {
		uses |= cluster.ForDiagnosis // a control plane has only templates of these
	}
	return c.Reader.Load(ctx, s.scope(cluster.Kinds(uses)...))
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
			registration := cluster.Get[*clusterv1alpha1.Cluster](controlPlane.Store.View(), "", name)
			member.mayLackProxy = registration.Spec.SyncMode == clusterv1alpha1.Pull
			s.clusters = append(s.clusters, member)
		}
	}
	return nil
}
