package cluster

import (
	"context"
	"errors"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/certmanager"
)

// A Reader is a cluster that can be read: the server's Live cache, or a Snapshot.
type Reader interface {
	View(ctx context.Context) *View
}

// A View is the cluster as one evaluation sees it: each object is read once, and the first failure is kept.
// It is not safe for concurrent use, so take a new one for each Certificate.
type View struct {
	// store answers for lists, and fetch for single objects.
	store *Store
	fetch fetchFunc
	// listed backs Visible. If it is nil, everything is visible.
	listed func(kind Kind, namespace string) bool
	// confirm reads from the API server. Only views that can lead to a denial have it.
	confirm func(key Key, cached client.Object) (client.Object, error)
	// metadataOnly is true if Secrets come without their data.
	metadataOnly bool

	// narrowed has the lists that stand in for the store's.
	narrowed map[Kind][]client.Object
	reads    map[Key]cachedRead
	// inputs are the keys that were asked for, in order.
	inputs     []Key
	confirming bool
	err        error
}

var _ certmanager.Cluster = (*View)(nil)

// A fetchFunc reads one object, and returns nil for one that does not exist.
type fetchFunc func(Key) (client.Object, error)

type cachedRead struct {
	object client.Object
	// hidden is true if the object could not be read, and the evaluation can go on without it.
	hidden bool
}

// Get returns an object, or nil if it is absent or not visible.
func Get[T client.Object](v *View, namespace, name string) T {
	return get[T](v, kindFor[T](), namespace, name)
}

// List returns the known objects of a namespace, or with "" of all, sorted by namespace and name.
// Visible says whether there may be others. The caller may change the slice.
func List[T client.Object](v *View, namespace string) []T {
	kind := kindFor[T]()
	if objects, narrowed := v.narrowed[kind]; narrowed {
		return as[T](objects)
	}
	v.noteInput(Key{Kind: kind})
	return as[T](slices.DeleteFunc(v.store.list(kind, namespace), wasEmptied))
}

// Owned returns the known objects that an owner controls, sorted by name. Reads does not include them.
func Owned[T client.Object](v *View, owner metav1.Object) (owned []T) {
	if wrapper, ok := owner.(*certmanager.Owner); ok {
		owner = wrapper.Object
	}
	ownerKind := reflect.TypeOf(owner).Elem().Name()
	for _, child := range v.store.controlledBy(kindFor[T](), owner.GetNamespace(), owner.GetName()) {
		if ref := metav1.GetControllerOfNoCopy(child); ref.Kind == ownerKind && ref.UID == owner.GetUID() {
			owned = append(owned, child.(T))
		}
	}
	return owned
}

// Controller returns the object that controls a child, or nil if that is gone or of another type.
func Controller[T client.Object](v *View, child metav1.Object) (owner T) {
	ref, kind := metav1.GetControllerOfNoCopy(child), kindFor[T]()
	if ref == nil || ref.Kind != string(kind) {
		return owner
	}
	key := Key{kind, child.GetNamespace(), ref.Name}
	if cached := v.read(key).object; cached != nil && cached.GetUID() != ref.UID {
		v.recheck(key) // the cache may still hold a deleted object of the same name
	}
	if found := v.read(key).object; found != nil && found.GetUID() == ref.UID {
		owner, _ = found.(T)
	}
	return owner
}

// Visible reports whether an object of this kind that is missing from a namespace really does not exist.
// With "" it asks about all namespaces.
func (v *View) Visible(kind Kind, namespace string) bool {
	return v.listed == nil || v.listed(kind, namespace)
}

// Assuming returns a new view of the same cluster, in which these objects stand in for any of their names.
// Lists do not show them.
func (v *View) Assuming(objects ...client.Object) *View {
	assuming := &View{store: v.store, listed: v.listed, metadataOnly: v.metadataOnly}
	assuming.fetch = func(key Key) (client.Object, error) {
		if i := slices.IndexFunc(objects, func(o client.Object) bool { return KeyOf(o) == key }); i >= 0 {
			return objects[i], nil
		}
		return v.fetch(key)
	}
	return assuming
}

// Narrowed makes the view's lists of these kinds hold just these objects, and returns the view.
// Others can still be read by name or by owner.
func (v *View) Narrowed(lists map[Kind][]client.Object) *View {
	v.narrowed = lists
	return v
}

// Reads names what an evaluation on this view depends on, whether it exists or not.
// A key with no name stands for its whole kind. A Certificate's key also stands
// for each Certificate in that namespace whose Secret has that name.
func (v *View) Reads() []Key { return slices.Clone(v.inputs) }

func (v *View) noteInput(key Key) {
	if !slices.Contains(v.inputs, key) {
		v.inputs = append(v.inputs, key)
	}
}

func (v *View) read(key Key) cachedRead {
	if r, found := v.reads[key]; found || v.err != nil || key.Name == "" {
		return r
	}
	v.inputs = append(v.inputs, key)
	object, err := v.fetch(key)
	v.record(key, object, err)
	if v.confirming {
		v.recheck(key)
	}
	return v.reads[key]
}

// record stores the result of a read. A failure fails the view, unless the evaluation can do without the object.
// The server cannot do without a Secret that it is allowed to read, since that Secret might rule out a redirect.
func (v *View) record(key Key, object client.Object, err error) {
	hidden := errors.Is(err, errNotVisible) ||
		(err != nil && key.Kind.Optional() && (key.Kind != Secret || apierrors.IsForbidden(err)))
	if !hidden {
		v.err = err
	}
	if v.reads == nil {
		v.reads = map[Key]cachedRead{}
	}
	v.reads[key] = cachedRead{object, hidden}
}

// Confirm checks what the view took from the cache against the API server, as
// it will from now on. If it reports false, evaluate again: the cache was behind,
// or the API server could not be asked.
func (v *View) Confirm() (unchanged bool) {
	v.confirming, unchanged = true, true
	for _, key := range v.inputs {
		unchanged = v.recheck(key) && unchanged
	}
	return unchanged
}

func (v *View) recheck(key Key) (unchanged bool) {
	// A missing object was confirmed when it was missed, and Secrets are never cached.
	cached := v.reads[key].object
	if v.confirm == nil || v.err != nil || cached == nil || key.Kind == Secret {
		return true
	}
	object, err := v.confirm(key, cached)
	v.record(key, object, err)
	return object != nil && object.GetResourceVersion() == cached.GetResourceVersion()
}

func get[T any](v *View, kind Kind, namespace, name string) T {
	object, _ := v.read(Key{kind, namespace, name}).object.(T)
	return object
}

// Store returns the objects that have been listed.
func (v *View) Store() *Store { return v.store }

// Err is the first failure to read.
func (v *View) Err() error { return v.err }
