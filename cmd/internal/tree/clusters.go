package tree

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/cmd/internal/kustomize"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/cluster"
)

const (
	// maxDeployments bounds what one start leads to.
	maxDeployments = 2000
	// unknownNamespace is a placeholder for the one that an ApplicationSet gives.
	unknownNamespace = "${NAMESPACE}"
)

// A destination is a cluster that Flux or Argo CD deploys to.
type destination struct {
	name string
	// remote is true if deployments name it. Otherwise it is the one that a start is applied to.
	remote bool
	// keys are its objects that a cluster has only one of.
	keys  sets.Set[cluster.Key]
	roots []*Root
}

// isApartFrom reports whether two destinations are known to be different clusters. Two starts
// that deploy nothing of the same name may be parts of one, as when each Application has a folder.
func (d *destination) isApartFrom(other *destination) bool {
	return d != nil && other != nil && d != other && (d.remote || other.remote || d.keys.Intersection(other.keys).Len() > 0)
}

// A rollout is all that follows from applying one start.
type rollout struct {
	start *start
	// name is the start's, or the path from which it deploys itself, as Flux's bootstrap does.
	name   string
	builds []deployed
	// used are the files that the builds read.
	used sets.Set[*file]
}

// A deployed is a deployment, and what it built.
type deployed struct {
	deployment
	kustomize.Build
	// parents are the folders whose deployments led here.
	parents []string
}

// deployClusters adds the roots that Flux and Argo CD deploy, and returns the starts that neither does.
func (r *reading) deployClusters(starts []*start) []*start {
	var rollouts []*rollout
	deploys := func(s *start) func(*rollout) bool { return func(o *rollout) bool { return r.deploys(o, s) } }
	// Higher folders come first, since they mostly deploy the lower ones.
	for _, s := range slices.SortedStableFunc(slices.Values(starts), func(a, b *start) int { return len(a.name) - len(b.name) }) {
		if slices.ContainsFunc(rollouts, deploys(s)) {
			continue
		}
		if o := r.roll(s); len(o.builds) > 0 {
			rollouts = append(slices.DeleteFunc(rollouts, func(old *rollout) bool { return r.deploys(o, old.start) }), o)
		}
	}
	used := sets.New[*file]()
	for _, o := range rollouts {
		maps.Copy(used, o.used)
	}
	for _, s := range starts {
		s.files = slices.DeleteFunc(s.files, func(f *file) bool { return used.Has(f) && f.hasManifest() })
	}
	r.addClusters(rollouts)
	return slices.DeleteFunc(starts, func(s *start) bool {
		return slices.ContainsFunc(rollouts, func(o *rollout) bool { return o.start == s }) ||
			(s.layer != nil && used.Has(r.fileAt(s.layer.Source.File)))
	})
}

// deploys reports whether a rollout includes a start's kustomization, or all its files that deploy something.
func (r *reading) deploys(o *rollout, s *start) bool {
	if s.layer != nil {
		return o.used.Has(r.fileAt(s.layer.Source.File))
	}
	return !slices.ContainsFunc(s.files, func(f *file) bool { return !o.used.Has(f) && slices.ContainsFunc(f.documents, isDeployer) })
}

func isDeployer(d *manifest.Document) bool { return d.Kind == fluxKind || d.Kind == argoKind }

func isApplicationSet(d *manifest.Document) bool { return d.Kind == argoSetKind }

// roll follows a start's deployments, and theirs in turn.
func (r *reading) roll(s *start) *rollout {
	o := &rollout{start: s, name: s.name, used: sets.New[*file]()}
	var queue []deployed
	known, seen := configMaps{}, sets.New[[3]string]()
	apply := func(parent deployed) {
		for _, d := range parent.Documents {
			var configMap corev1.ConfigMap
			if d.Kind == string(cluster.ConfigMap) && json.Unmarshal(d.JSON, &configMap) == nil {
				known[cluster.KeyOf(&configMap)] = variableSource{configMap.Data, d.Source.File}
			}
			for _, next := range r.deploymentsOf(d) {
				next.cluster = cmp.Or(next.cluster, parent.cluster)
				id := [3]string{next.by.Namespace + "/" + next.by.Name, next.dir, next.cluster}
				if next.dir != "" && !next.chart && !seen.Has(id) && !slices.Contains(parent.parents, next.dir) {
					queue = append(queue, deployed{deployment: next, parents: append(slices.Clip(parent.parents), next.dir)})
					seen.Insert(id)
				}
			}
		}
	}
	var first deployed
	for _, f := range s.files {
		first.Documents = append(first.Documents, f.documents...)
	}
	if s.layer != nil && slices.ContainsFunc(s.layer.Unbuilt(), isDeployer) {
		first.Build, _ = s.layer.Build() // an error is noted when it becomes a root
	}
	if !slices.ContainsFunc(first.Documents, isDeployer) {
		return o
	}
	for apply(first); len(queue) > 0; apply(o.builds[len(o.builds)-1]) {
		if len(o.builds) == maxDeployments {
			r.note("Followed only the first %d Kustomizations and Applications that %s leads to", maxDeployments, s.name)
			break
		}
		// One whose variables are in a ConfigMap waits for the others, which may deploy that.
		i := max(0, slices.IndexFunc(queue, func(d deployed) bool { return !d.awaits(known) }))
		next := queue[i]
		queue = slices.Delete(queue, i, i+1)
		o.builds = append(o.builds, r.deploy(o, next, known))
	}
	return o
}

func (r *reading) deploy(o *rollout, d deployed, known configMaps) deployed {
	layer := r.loader.Edit(d.dir, d.resources(), d.edits, d.source)
	deployedItself := r.deploys(o, o.start)
	if o.used.Insert(r.filesAt(layer.Files())...); !deployedItself && r.deploys(o, o.start) {
		o.name = d.dir
	}
	if d.by.Kind == argoKind && kustomize.FileIn(d.dir) == "" {
		// Argo CD applies plain files as they are.
		d.Documents = slices.DeleteFunc(layer.Unbuilt(), func(d *manifest.Document) bool { return d.Kind == "" })
	} else {
		d.Build = r.build(d.dir, layer)
	}
	d.Overlays = slices.Insert(d.Overlays, 0, d.source.File)
	if d.plugin {
		d.Gaps = append(d.Gaps, kustomize.Gap{What: "the rendering of the Application at " + d.source.String(), Why: kustomize.NeedsPlugin, Alters: true})
	}
	if d.postBuild != nil {
		r.substituteAll(&d, known)
	}
	return d
}

// addClusters gathers the builds by the cluster that they go to.
func (r *reading) addClusters(rollouts []*rollout) {
	destinations := map[string]*destination{}
	add := func(name string, remote bool, root *Root, by ...cluster.Key) {
		to := cmp.Or(destinations[name], &destination{name: name, remote: remote, keys: sets.New[cluster.Key]()})
		root.Name, root.cluster = name, to
		destinations[name], to.roots = to, append(to.roots, root)
		to.keys.Insert(by...)
		for _, object := range root.Objects {
			if key := cluster.KeyOf(object.Object); isExclusive(key.Kind) {
				to.keys.Insert(key)
			}
		}
	}
	for _, o := range rollouts {
		if s := o.start; s.layer == nil {
			add(o.name, false, r.folder(s))
		} else if !r.deploys(o, s) {
			add(o.name, false, r.root(s.name, r.build(s.name, s.layer), r.reader.Namespace))
		}
		for _, d := range o.builds {
			add(cmp.Or(d.cluster, o.name), d.cluster != "", r.root(d.dir, d.Build, cmp.Or(d.namespace, r.reader.Namespace)), d.by)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(destinations)) {
		r.Roots = append(r.Roots, r.join(name, destinations[name].roots)...)
	}
}
