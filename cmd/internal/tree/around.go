package tree

import (
	"slices"

	"github.com/certfence/certfence/policy/cluster"
)

// A gap is something that was not rendered, and that may add objects.
type gap struct {
	what string
	// text has the names or namespaces of those objects, and kinds their kinds. Either is nil if that is not known.
	text  []byte
	kinds []cluster.Kind
}

func (g gap) mayAdd(key cluster.Key) bool {
	return (g.kinds == nil || slices.Contains(g.kinds, key.Kind)) &&
		(g.text == nil || hasName(g.text, key.Name) || hasName(g.text, key.Namespace))
}

// Surroundings are what a root takes from the rest of the tree.
type Surroundings struct {
	// Candidates has each version of each object that the root lacks.
	Candidates map[cluster.Key][]*Object
	gaps       []gap
}

// Around returns what other roots declare and this one does not: first those of its
// own cluster, then the rest but for other clusters. Certificates and Secrets are not shared.
func (t *Tree) Around(root *Root) Surroundings {
	s := Surroundings{Candidates: map[cluster.Key][]*Object{}, gaps: slices.Clone(root.gaps)}
	const own, sameCluster, elsewhere = 1, 2, 3
	nearest := map[cluster.Key]int{}
	for _, o := range root.Objects {
		nearest[cluster.KeyOf(o.Object)] = own
	}
	for _, other := range t.Roots {
		distance := elsewhere
		if other == root || root.cluster.isApartFrom(other.cluster) {
			continue
		} else if root.cluster != nil && root.cluster == other.cluster {
			distance = sameCluster
		}
		s.gaps = append(s.gaps, other.gaps...)
		for _, o := range other.Objects {
			key := cluster.KeyOf(o.Object)
			same := func(c *Object) bool { return c.sum == o.sum && c.Unapplied == o.Unapplied }
			switch {
			case key.Kind == cluster.Certificate || key.Kind == cluster.Secret || IsPatch(o.Object):
			case nearest[key] == 0 || distance < nearest[key]:
				s.Candidates[key], nearest[key] = []*Object{o}, distance
			case distance == nearest[key] && !slices.ContainsFunc(s.Candidates[key], same):
				s.Candidates[key] = append(s.Candidates[key], o)
			}
		}
	}
	return s
}

// MayAdd names something that was not rendered and may add an object, or returns "".
func (s Surroundings) MayAdd(key cluster.Key) string { return mayAdd(s.gaps, key) }

func mayAdd(gaps []gap, key cluster.Key) string {
	if i := slices.IndexFunc(gaps, func(g gap) bool { return g.mayAdd(key) }); i >= 0 {
		return gaps[i].what
	}
	return ""
}
