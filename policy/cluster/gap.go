package cluster

import (
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// errNotVisible is what a read returns if an evaluation should go on without the object.
var errNotVisible = errors.New("it is not visible")

// A Cause says why a Snapshot lacks objects.
type Cause string

// The causes. Only Failed is a fault.
const (
	// Forbidden objects are those that the user may not read.
	Forbidden Cause = "Forbidden"
	// NotServed is a kind whose CRD is not installed. It has no objects, so it still counts as visible.
	NotServed Cause = "NotServed"
	// LeftOut is a kind of which the files hold no object, or an object that a dump did not ask for.
	LeftOut Cause = "LeftOut"
	// NotAskedFor is a kind that a dump lacks because the cluster's role or the flags left no use for it.
	NotAskedFor Cause = "NotAskedFor"
	// NotFound objects were asked for by name, and do not exist. A dump records them, to tell them from the unasked.
	NotFound Cause = "NotFound"
	// Failed reads got no answer, or an answer that says nothing of the objects, such as a proxy's 404.
	Failed Cause = "Failed"
)

// A Gap is a part of a cluster that a Snapshot lacks.
type Gap struct { //nolint:errname // It is a record first, and an error only where a read returns it.
	Kind  Kind
	Cause Cause
	// Message is the error, if there was one. For reads by name it is that of the first object.
	Message string
	// ListedIn has the namespaces in which the kind could be listed all the same.
	ListedIn []string
	// Objects has NAMESPACE/NAME for each read by name. It is empty if the gap is in a list.
	Objects []string

	err error
}

func gapOf(kind Kind, err error) Gap {
	switch {
	case errors.Is(err, errNotServed):
		return Gap{Kind: kind, Cause: NotServed}
	case apierrors.IsForbidden(err):
		return Gap{Kind: kind, Cause: Forbidden, Message: err.Error(), err: err}
	default:
		return Gap{Kind: kind, Cause: Failed, Message: err.Error(), err: err}
	}
}

// hides reports whether a gap in a list covers a namespace.
func (g Gap) hides(namespace string) bool {
	return g.Cause != NotServed && !slices.Contains(g.ListedIn, namespace)
}

// Unwrap returns the API server's error, which a dump does not keep.
func (g Gap) Unwrap() error { return g.err }

func (g Gap) Error() string {
	switch {
	case g.Cause == NotServed:
		return "the cluster does not serve " + g.Kind.Plural()
	case g.Cause == LeftOut && len(g.Objects) > 0:
		return fmt.Sprintf("the dump does not say whether %s %s exists", g.Kind, g.Objects[0])
	case g.Cause == LeftOut || g.Cause == NotAskedFor:
		return "the dump holds no " + g.Kind.Plural()
	case g.Cause == Forbidden && len(g.Objects) == 0:
		return g.Message // it names the resource
	case len(g.Objects) == 0:
		return fmt.Sprintf("listing %s: %s", g.Kind.Plural(), g.Message)
	case len(g.Objects) == 1:
		return fmt.Sprintf("reading %s %s: %s", g.Kind, g.Objects[0], g.Message)
	default:
		return fmt.Sprintf("reading %s %s and %d more: %s", g.Kind, g.Objects[0], len(g.Objects)-1, g.Message)
	}
}
