package fleet

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/issuance"
)

// readDumps makes a cluster of each path, or of all the paths that are given one name.
func readDumps(dumps []string, stdin io.Reader) ([]*Cluster, error) {
	var clusters []*Cluster
	for _, dump := range dumps {
		name, path, named := splitDump(dump)
		objects, err := manifest.Reader{Stdin: stdin, Namespace: metav1.NamespaceDefault}.Read(path)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(clusters, func(c *Cluster) bool { return c.Name == name })
		if i < 0 {
			i, clusters = len(clusters), append(clusters, &Cluster{Name: name, Store: &cluster.Store{}})
		} else if !named {
			return nil, fmt.Errorf("two dumps would be called %q; name each cluster, as in -f NAME=%s", name, path)
		}
		clusters[i].addDump(objects)
	}
	return clusters, nil
}

func splitDump(dump string) (name, path string, named bool) {
	name, path, named = strings.Cut(dump, "=")
	if _, err := os.Stat(dump); named && name != "" && err != nil {
		return name, path, true
	}
	if dump == manifest.Stdin {
		return "stdin", dump, false
	}
	base := filepath.Base(dump)
	return strings.TrimSuffix(base, filepath.Ext(base)), dump, false
}

func (c *Cluster) addDump(objects []client.Object) {
	c.Store.Add(objects...)
	if c.Name == string(policy.ControlPlane) || slices.ContainsFunc(objects, onlyOnControlPlane) {
		c.Role = policy.ControlPlane
	}
	if c.worksErr = nil; len(cluster.All[*workv1alpha1.Work](c.Store)) == 0 {
		c.worksErr = errors.New("the control plane's dump holds no Works")
	}
	c.secrets.inDump = len(cluster.All[*corev1.Secret](c.Store)) > 0
}

func onlyOnControlPlane(object client.Object) bool {
	switch object.(type) {
	case *clusterv1alpha1.Cluster, *workv1alpha1.Work, *policyv1alpha1.PropagationPolicy, *policyv1alpha1.ClusterPropagationPolicy:
		return true
	case *gwapi.Gateway:
		// A template is claimed by a policy, as its copies are, but has no Work.
		annotations := object.GetAnnotations()
		claimed := annotations[policyv1alpha1.PropagationPolicyNameAnnotation]+annotations[policyv1alpha1.ClusterPropagationPolicyAnnotation] != ""
		return claimed && !issuance.Propagated(object)
	default:
		return false
	}
}
