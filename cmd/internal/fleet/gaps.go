package fleet

import (
	"maps"
	"slices"

	"github.com/certfence/certfence/policy/cluster"
)

// Kinds that only the commands read.
const (
	kindCluster   cluster.Kind = "Cluster"
	kindHTTPRoute cluster.Kind = "HTTPRoute"
	kindPod       cluster.Kind = "Pod"
)

// gaps are the kinds of which a snapshot may lack objects.
type gaps map[cluster.Kind]gap

type gap struct {
	// listedIn is the one namespace that could be listed, if any.
	listedIn string
	// err is nil for a kind that a dump leaves out.
	err error
}

// Lists reports whether the snapshot has all objects of a kind in a namespace, so that a missing one does not exist.
func (c *Cluster) Lists(kind cluster.Kind, namespace string) bool {
	g, missing := c.gaps[kind]
	return !missing || (g.listedIn != "" && g.listedIn == namespace)
}

// Unlisted names the kinds that a live cluster refused to list, and those that it listed in one namespace only.
func (c *Cluster) Unlisted() (anywhere, elsewhere []string) {
	for _, kind := range slices.Sorted(maps.Keys(c.gaps)) {
		switch g := c.gaps[kind]; {
		case g.err == nil:
		case g.listedIn == "":
			anywhere = append(anywhere, string(kind))
		default:
			elsewhere = append(elsewhere, string(kind))
		}
	}
	return anywhere, elsewhere
}
