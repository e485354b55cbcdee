package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// A fileSet is the files of one cluster, as kubectl writes them.
type fileSet struct {
	name   string
	paths  []string
	reader manifest.Reader
	// piped keeps what cannot be read a second time, by its index in paths.
	piped map[int][]client.Object
}

// groupFiles makes a set of each path, or of all the paths that are given one name.
func groupFiles(arguments []string, reader manifest.Reader) ([]*fileSet, error) {
	var dumps []*fileSet
	for _, argument := range arguments {
		name, path, named := splitArgument(argument)
		i := slices.IndexFunc(dumps, func(d *fileSet) bool { return d.name == name })
		if i < 0 {
			i = len(dumps)
			dumps = append(dumps, &fileSet{name: name, reader: reader, piped: map[int][]client.Object{}})
		} else if !named {
			return nil, fmt.Errorf("two dumps would be called %q; name each cluster, as in -f NAME=%s", name, path)
		}
		dumps[i].paths = append(dumps[i].paths, path)
	}
	return dumps, nil
}

func (d *fileSet) read() (*Cluster, error) {
	c := &Cluster{Name: d.name, Store: &cluster.Store{}}
	for i, path := range d.paths {
		objects, kept := d.piped[i]
		if !kept {
			var err error
			if objects, err = d.reader.Read(path); err != nil {
				return nil, err
			}
		}
		if isPipe(path) {
			d.piped[i] = objects
		}
		c.Store.Add(objects...)
		if c.Name == string(policy.ControlPlane) || slices.ContainsFunc(objects, onlyOnControlPlane) {
			c.Role = policy.ControlPlane
		}
	}
	c.Reader = cluster.FromFiles(c.Store)
	return c, nil
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return path == manifest.Stdin || err != nil || (!info.Mode().IsRegular() && !info.IsDir())
}

func splitArgument(argument string) (name, path string, named bool) {
	name, path, named = strings.Cut(argument, "=")
	if _, err := os.Stat(argument); named && name != "" && err != nil {
		return name, path, true
	}
	if argument == manifest.Stdin {
		return "stdin", argument, false
	}
	base := filepath.Base(argument)
	return strings.TrimSuffix(base, filepath.Ext(base)), argument, false
}

func onlyOnControlPlane(object client.Object) bool {
	switch object.(type) {
	case *clusterv1alpha1.Cluster, *workv1alpha1.Work, *workv1alpha2.ResourceBinding,
		*policyv1alpha1.PropagationPolicy, *policyv1alpha1.ClusterPropagationPolicy:
		return true
	case *gwapi.Gateway, *networkingv1.Ingress:
		// A template is claimed by a policy, as its copies are, but has no Work.
		annotations := object.GetAnnotations()
		claimed := annotations[policyv1alpha1.PropagationPolicyNameAnnotation] != "" ||
			annotations[policyv1alpha1.ClusterPropagationPolicyAnnotation] != ""
		return claimed && !certmanager.Propagated(object)
	default:
		return false
	}
}
