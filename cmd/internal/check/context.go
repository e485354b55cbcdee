package check

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/cmd/internal/tree"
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
		"kubeconfig `context` of a live cluster, to supply what the files lack and show what they change")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "`path` of the kubeconfig file, for --context")
	flags.DurationVar(&f.timeout, "request-timeout", 10*time.Second,
		"how long to wait for one answer from the API server")
}

// live is the cluster of --context.
type live struct {
	*cluster.Snapshot
	// staying are its objects but for the Certificates that the files replace, or have a shim rewrite.
	staying []client.Object
	notes   []string
}

// connect reads the cluster, and gives the files' objects what they keep of those that they replace.
func (c *checker) connect(ctx context.Context) error {
	connected, err := fleet.ConnectTo(c.context.kubeconfig, c.context.name, c.context.timeout)
	if err != nil {
		return fmt.Errorf("--context: %w", err)
	}
	c.live = &live{Snapshot: connected.Reader}
	declared, namespaces := map[cluster.Key]bool{}, sets.New[string]()
	for _, root := range c.tree.Roots {
		for _, o := range root.Objects {
			declared[cluster.KeyOf(o.Object)] = true
			namespaces.Insert(o.Object.GetNamespace())
		}
	}
	uses := cluster.ForChecks
	if !c.policy.Given() {
		uses |= cluster.ForPolicy
	}
	if c.fromControlPlane {
		uses |= cluster.ForPlacement
	}
	// The errors are among the gaps.
	_ = c.live.Load(ctx, cluster.Scope{
		Kinds: cluster.Kinds(uses), Fallback: sets.List(namespaces.Delete("")), PolicyNamespace: c.policy.Namespace,
	})
	if err := c.live.checkGaps(c.context.name); err != nil {
		return err
	}
	for _, root := range c.tree.Roots {
		for _, o := range root.Objects {
			if old := c.live.Store.Get(cluster.KeyOf(o.Object)); old != nil {
				o.Object = applied(old, o.Object)
			}
		}
	}
	c.live.staying = slices.DeleteFunc(c.live.Objects(), func(object client.Object) bool {
		cert, ok := object.(*cmapi.Certificate)
		return ok && (declared[cluster.KeyOf(cert)] || (declared[ownerKey(cert)] && followsOwner(cert, c.live.Store)))
	})
	return nil
}

// checkGaps notes what could not be listed, or returns an error if verdicts need it.
func (l *live) checkGaps(name string) error {
	for _, gap := range l.Gaps() {
		switch {
		case gap.Cause == cluster.NotServed:
		case gap.Kind == cluster.ConfigMap:
			l.notes = append(l.notes, fmt.Sprintf("The policy of %s was left out, so give it with --policy: %v", name, gap))
		case len(gap.ListedIn) > 0:
			l.notes = append(l.notes, fmt.Sprintf("The %s of %s were listed only in %s: %v",
				gap.Kind.Plural(), name, strings.Join(gap.ListedIn, ", "), gap))
		case gap.Cause == cluster.Forbidden && gap.Kind.Optional():
			l.notes = append(l.notes, fmt.Sprintf("The %s of %s were left out: %v", gap.Kind.Plural(), name, gap))
		default:
			return fmt.Errorf("cannot list the %s of %s: %w", gap.Kind.Plural(), name, gap)
		}
	}
	return nil
}

// followsOwner reports whether a shim will rewrite the Certificate when its owner changes, whoever created it.
func followsOwner(cert *cmapi.Certificate, current *cluster.Store) bool {
	owner := certmanager.ControllerOf(cert, current.View())
	return certmanager.ShimOf(cert, current.View()) != "" || (owner != nil && owner.AsksForCertificates())
}

// applied is the files' object, with what stays of the live one that it replaces.
func applied(old, object client.Object) client.Object {
	if tree.IsPatch(object) {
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
		// The account belongs to the server.
		if acme == nil || was.GetSpec().ACME == nil || acme.Server != was.GetSpec().ACME.Server {
			o.GetStatus().ACME = nil
		} else if o.GetStatus().ACME == nil {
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
