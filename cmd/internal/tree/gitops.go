package tree

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/cmd/internal/kustomize"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/cluster"
)

const (
	fluxKind        = "Kustomization"
	helmReleaseKind = "HelmRelease"
	argoKind        = "Application"
	argoSetKind     = "ApplicationSet"
)

// A deployment is what a Flux Kustomization, or one source of an Argo CD Application, asks for.
type deployment struct {
	// by is the Kustomization or the Application.
	by     cluster.Key
	source manifest.Source
	// dir is empty if the path is not in this repository.
	dir string
	// chart is true if Helm renders it, and plugin if another program does.
	chart, plugin bool
	// cluster is empty for the one that the Kustomization or Application is in.
	cluster string
	// namespace is for the objects that have none.
	namespace string
	edits     kustomize.Edits
	directory argoDirectory
	postBuild *fluxPostBuild
}

// These types have the fields of Flux's and Argo CD's own that decide what is deployed.
type (
	fluxKustomization struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			kustomize.Edits
			Path, TargetNamespace string
			SourceRef             struct{ Name string }
			CommonMetadata        metav1.ObjectMeta
			KubeConfig            struct{ SecretRef, ConfigMapRef struct{ Name string } }
			PostBuild             *fluxPostBuild
		}
	}
	fluxPostBuild struct {
		Substitute     map[string]string
		SubstituteFrom []cluster.Key
	}
	argoApplication struct {
		Metadata metav1.ObjectMeta
		Spec     struct {
			Destination struct{ Name, Server, Namespace string }
			Source      *argoSource
			Sources     []*argoSource
		}
	}
	argoSource struct {
		Path, Chart  string
		Helm, Plugin *struct{}
		Kustomize    kustomize.Edits
		Directory    argoDirectory
	}
	argoDirectory struct {
		Recurse          bool
		Include, Exclude string
	}
)

// deploymentsOf returns nothing for other kinds. A field that does not decode, such as a placeholder, is left empty.
func (r *reading) deploymentsOf(d *manifest.Document) (deployments []deployment) {
	switch {
	case d.Kind == fluxKind && strings.HasPrefix(d.APIVersion, "kustomize.toolkit.fluxcd.io/"):
		var k fluxKustomization
		_ = json.Unmarshal(d.JSON, &k)
		edits, remote := k.Spec.Edits, k.Spec.KubeConfig
		edits.Namespace = k.Spec.TargetNamespace
		edits.CommonLabels, edits.CommonAnnotations = k.Spec.CommonMetadata.Labels, k.Spec.CommonMetadata.Annotations
		return []deployment{{
			by: cluster.Key{Kind: fluxKind, Namespace: k.Metadata.Namespace, Name: k.Metadata.Name}, source: d.Source,
			dir:     r.resolve(d.Source.File, k.Spec.Path, k.Spec.SourceRef.Name == "flux-system"),
			cluster: cmp.Or(remote.SecretRef.Name, remote.ConfigMapRef.Name),
			edits:   edits, directory: argoDirectory{Recurse: true}, postBuild: k.Spec.PostBuild,
		}}
	case d.Kind == argoKind && strings.HasPrefix(d.APIVersion, "argoproj.io/"):
		var a argoApplication
		_ = json.Unmarshal(d.JSON, &a)
		to := a.Spec.Destination
		name := cmp.Or(to.Name, to.Server)
		if name == "in-cluster" || strings.Contains(name, "//kubernetes.default") {
			name = ""
		}
		for _, s := range append(a.Spec.Sources, a.Spec.Source) {
			if s == nil || s.Path+s.Chart == "" {
				continue
			}
			dir := r.resolve(d.Source.File, s.Path, false)
			deployments = append(deployments, deployment{
				by: cluster.Key{Kind: argoKind, Name: a.Metadata.Name}, source: d.Source, dir: dir,
				chart:  s.Chart != "" || s.Helm != nil || (dir != "" && isChart(dir) && kustomize.FileIn(dir) == ""),
				plugin: s.Plugin != nil, cluster: name, namespace: to.Namespace, edits: s.Kustomize, directory: s.Directory,
			})
		}
	}
	return deployments
}

// resolve finds the folder that a path from the top of the repository leads to, or returns "". Every
// repository has a top, so that path counts only if the source is known to be this one.
func (r *reading) resolve(from, path string, ownSource bool) (dir string) {
	path = filepath.Clean(strings.TrimPrefix(path, "/"))
	if from == manifest.Stdin || !filepath.IsLocal(path) || (path == "." && !ownSource) {
		return ""
	}
	// The top has .git. Failing that, it is the highest folder with that path that was named or is the working one.
	bounded := ""
	for top := filepath.Dir(from); ; top = filepath.Join(top, "..") {
		if info, err := os.Stat(filepath.Join(top, path)); err == nil && info.IsDir() {
			dir = filepath.Join(top, path)
		}
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil {
			return dir
		}
		at := manifest.RealPath(top)
		if slices.ContainsFunc(r.paths, func(p string) bool { return keyOf(p) == at }) {
			bounded = dir
		} else if at == keyOf(".") {
			bounded = cmp.Or(bounded, dir)
		}
		if at == "" || at == filepath.Dir(at) {
			return bounded
		}
	}
}

// gapsOf returns what a document deploys that is not rendered here: charts, and paths of other repositories.
func (r *reading) gapsOf(d *manifest.Document) (gaps []gap) {
	what := "the " + d.Kind + " at " + d.Source.String()
	named := d.Kind == helmReleaseKind || d.Kind == kustomize.ChartKind || d.Kind == argoSetKind
	for _, deployment := range r.deploymentsOf(d) {
		named = named || deployment.chart || contains(d.JSON, "managedNamespaceMetadata")
		if deployment.dir == "" && !deployment.chart {
			return []gap{{what: what}}
		}
	}
	if named {
		return []gap{{what: what, text: d.JSON}}
	}
	return nil
}

// resources lists what is deployed of a folder that has no kustomization. Flux builds those that it finds below it.
func (d deployment) resources() (names []string) {
	if kustomize.FileIn(d.dir) != "" {
		return nil
	}
	for _, f := range manifest.Files([]string{d.dir}, nil) {
		name, _ := filepath.Rel(d.dir, f.Path)
		for dir := filepath.Dir(name); dir != "." && d.by.Kind == fluxKind; dir = filepath.Dir(dir) {
			if kustomize.FileIn(filepath.Join(d.dir, dir)) != "" {
				name = dir
			}
		}
		if !f.LinkedFolder && !kustomize.IsFile(name) && d.directory.selects(filepath.ToSlash(name)) {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}

func (a argoDirectory) selects(name string) bool {
	// In Argo CD's patterns, * also matches a slash.
	matches := func(pattern string) bool {
		flat := strings.NewReplacer("/", "\x00")
		return doublestar.MatchUnvalidated(flat.Replace(pattern), flat.Replace(name))
	}
	return (a.Recurse || !strings.Contains(name, "/")) && matches(cmp.Or(a.Include, "*")) && !matches(a.Exclude)
}
