package fleet

import (
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	"github.com/karmada-io/karmada/pkg/util/names"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
)

// A Cluster is one cluster's snapshot.
type Cluster struct {
	// Name is that of the member, the context or the dump.
	Name string
	// KarmadaName is a member's name on the control plane.
	KarmadaName string
	Role        policy.Role
	// Err says why the cluster could not be read. It is then empty.
	Err    error
	Reader *cluster.Snapshot
	// Store is the Reader's.
	Store *cluster.Store
	// Client and Config are nil for a dump.
	Client client.Client
	Config *rest.Config

	Policy *policy.Policy
	// PolicyErr says why Policy may lack some of the cluster's own.
	PolicyErr error

	// skipped are the kinds that a rule needed and could not see.
	skipped []cluster.Kind
	// mayLackProxy is true of a member in pull mode that is read through the control plane.
	mayLackProxy bool
}

// summary is what is kept of a cluster once it has been examined.
func (c *Cluster) summary() *Cluster {
	reader := c.Reader.Release()
	return &Cluster{
		Name: c.Name, KarmadaName: c.KarmadaName, Role: c.Role, Err: c.Err, Reader: reader, Store: reader.Store,
		Client: c.Client, Config: c.Config, Policy: c.Policy, PolicyErr: c.PolicyErr, skipped: c.skipped,
	}
}

// deliveredTo reads the cluster's name off what Karmada has delivered to it.
func (c *Cluster) deliveredTo() string {
	for _, kind := range cluster.Kinds(cluster.ForChecks) {
		for _, object := range c.Store.Objects(kind) {
			workNamespace := object.GetAnnotations()[workv1alpha2.WorkNamespaceAnnotation]
			if name, err := names.GetClusterName(workNamespace); err == nil {
				return name
			}
		}
	}
	return ""
}
