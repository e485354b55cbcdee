package check

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// contextFlags name a live cluster that has what the files lack.
type contextFlags struct {
	name, kubeconfig string
	timeout          time.Duration
}

func (f *contextFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.name, "context", "",
		"kubeconfig `context` of a live cluster, which supplies what the files lack")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "`path` of the kubeconfig file, for --context")
	flags.DurationVar(&f.timeout, "request-timeout", 10*time.Second,
		"how long to wait for one answer from the API server")
}

// A listing is one kind that is read from the live cluster.
type listing struct {
	kind  cluster.Kind
	empty client.ObjectList
	// local kinds matter only in the files' own namespaces, so permission for those is enough.
	local bool
}

var (
	listings = []listing{
		{kind: cluster.Namespace, empty: &corev1.NamespaceList{}},
		{kind: cluster.Gateway, empty: &gwapi.GatewayList{}},
		{kind: cluster.ListenerSet, empty: &gwapi.ListenerSetList{}},
		{kind: cluster.ClusterIssuer, empty: &cmapi.ClusterIssuerList{}},
		{kind: cluster.IngressClass, empty: &networkingv1.IngressClassList{}},
		{kind: cluster.Issuer, empty: &cmapi.IssuerList{}, local: true},
		{kind: cluster.Certificate, empty: &cmapi.CertificateList{}, local: true},
		{kind: cluster.Ingress, empty: &networkingv1.IngressList{}, local: true},
	}
	karmadaListings = []listing{
		{kind: "Cluster", empty: &clusterv1alpha1.ClusterList{}},
		{kind: "PropagationPolicy", empty: &policyv1alpha1.PropagationPolicyList{}},
		{kind: "ClusterPropagationPolicy", empty: &policyv1alpha1.ClusterPropagationPolicyList{}},
		{kind: "OverridePolicy", empty: &policyv1alpha1.OverridePolicyList{}},
		{kind: "ClusterOverridePolicy", empty: &policyv1alpha1.ClusterOverridePolicyList{}},
	}
)

// addLive completes the files from the cluster of --context.
func (o *options) addLive(ctx context.Context, in *input) error {
	live, err := fleet.ConnectTo(o.context.kubeconfig, o.context.name, o.context.timeout)
	if err != nil {
		return fmt.Errorf("--context: %w", err)
	}
	in.live = live
	wanted := listings
	if o.fromControlPlane {
		wanted = slices.Concat(listings, karmadaListings)
	}
	var objects []client.Object
	for _, l := range wanted {
		listed, err := in.list(ctx, l)
		switch {
		case err == nil:
			objects = append(objects, listed...)
		case l.kind.Optional() && apierrors.IsForbidden(err):
			in.unlisted = append(in.unlisted, l.kind)
			in.note("The %s objects of %s were left out: %v", l.kind, live.Name, err)
		default:
			return fmt.Errorf("cannot list the %s objects of %s: %w", l.kind, live.Name, err)
		}
	}
	if !o.policy.Given() {
		configMaps, err := fleet.List(ctx, live.Client, &corev1.ConfigMapList{},
			client.InNamespace(o.policy.Namespace), client.MatchingLabels{policy.ConfigMapLabel: "true"})
		if err != nil {
			in.note("The policy of %s was left out, so give it with --policy: %v", live.Name, err)
		}
		objects = append(objects, configMaps...)
	}
	in.merge(objects)
	return nil
}

func (in *input) list(ctx context.Context, l listing) ([]client.Object, error) {
	objects, err := fleet.List(ctx, in.live.Client, l.empty)
	if !l.local || !apierrors.IsForbidden(err) {
		return objects, err
	}
	namespaces := sets.New[string]()
	for key := range in.declared {
		if key.Kind == cluster.Certificate || key.Kind.IsOwner() {
			namespaces.Insert(key.Namespace)
		}
	}
	for _, namespace := range sets.List(namespaces) {
		listed, err := fleet.List(ctx, in.live.Client, l.empty, client.InNamespace(namespace))
		if err != nil {
			return nil, err
		}
		objects = append(objects, listed...)
	}
	return objects, nil
}

// merge gives the cluster as it will be once the files are applied.
func (in *input) merge(live []client.Object) {
	var current cluster.Store
	current.Add(live...)
	for i, object := range in.objects {
		if old := current.Get(cluster.KeyOf(object)); old != nil {
			in.objects[i] = applied(old, object)
		}
	}
	for _, object := range live {
		key := cluster.KeyOf(object)
		cert, isCertificate := object.(*cmapi.Certificate)
		switch {
		case in.declared[key] != nil:
		case isCertificate && in.declared[ownerKey(cert)] != nil && followsOwner(cert, &current):
			in.rewritten[key] = cert
		default:
			in.objects = append(in.objects, object)
		}
	}
}

// followsOwner reports whether a shim will rewrite the Certificate when its owner changes, whoever created it.
func followsOwner(cert *cmapi.Certificate, current *cluster.Store) bool {
	owner := certmanager.ControllerOf(cert, current.View())
	return certmanager.ShimOf(cert, current.View()) != "" || (owner != nil && owner.AsksForCertificates())
}

// applied is the files' object, with what stays of the live one that it replaces.
func applied(old, object client.Object) client.Object {
	if manifest.IsPatch(object) {
		return old
	}
	karmada.KeepClaim(old, object)
	object.SetUID(old.GetUID())
	object.SetCreationTimestamp(old.GetCreationTimestamp())
	switch o := object.(type) {
	case *corev1.Namespace:
		o.Labels = labels.Merge(old.GetLabels(), o.Labels)
	case *gwapi.Gateway:
		if len(o.Status.Addresses) == 0 {
			o.Status.Addresses = old.(*gwapi.Gateway).Status.Addresses
		}
	case *networkingv1.Ingress:
		if len(o.Status.LoadBalancer.Ingress) == 0 {
			o.Status = old.(*networkingv1.Ingress).Status
		}
	case cmapi.GenericIssuer:
		was, acme := old.(cmapi.GenericIssuer), o.GetSpec().ACME
		sameServer := acme != nil && was.GetSpec().ACME != nil && acme.Server == was.GetSpec().ACME.Server
		if sameServer && o.GetStatus().ACME == nil {
			o.GetStatus().ACME = was.GetStatus().ACME
		}
	case *cmapi.Certificate:
		keepStatus(old.(*cmapi.Certificate), o)
	}
	return object
}

// keepStatus carries over that a Certificate has issued. It stays Ready only if it still asks for the same.
func keepStatus(old, cert *cmapi.Certificate) {
	if old.Spec.SecretName != cert.Spec.SecretName || !reflect.ValueOf(cert.Status).IsZero() {
		return
	}
	cert.Status = old.Status
	sameNames := sets.New(certmanager.Names(old)...).Equal(sets.New(certmanager.Names(cert)...))
	if !sameNames || certmanager.IssuerOf(old) != certmanager.IssuerOf(cert) {
		cert.Status.Conditions = nil
	}
}
