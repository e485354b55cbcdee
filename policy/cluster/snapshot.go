package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Snapshot is a cluster as a command reads it, from an API server or from files.
// It records what it could not read. It is safe for concurrent use.
type Snapshot struct {
	Store *Store
	// Client is nil for files.
	Client client.Client

	discovery rest.Interface
	// readsCertificates is false if only the metadata of Secrets is asked for.
	readsCertificates bool
	byName            byName

	mu sync.RWMutex
	// lists has the kinds that were listed, each with its gap or nil.
	lists map[Kind]*Gap
	// unread has the gap that each read by name has left, if it gave no object.
	unread map[Key]Gap
}

var _ Reader = (*Snapshot)(nil)

// Connect returns an empty Snapshot of an API server. Load fills it.
func Connect(config *rest.Config) (*Snapshot, error) {
	c, err := NewClient(config)
	if err != nil {
		return nil, err
	}
	d, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making the API client: %w", err)
	}
	s := newSnapshot(&Store{})
	s.Client, s.discovery, s.byName.turns = c, d.RESTClient(), make(chan struct{}, readsAtOnce)
	return s, nil
}

// FromFiles returns a Snapshot of objects that were read from files. Files do not say what was left out of them,
// so for the kinds that people often leave out, it takes files with any such object to have them all.
func FromFiles(store *Store) *Snapshot {
	var gaps []Gap
	held := func(kind Kind) bool { return len(store.Objects(kind)) > 0 }
	for kind, row := range kinds {
		if row.shownBy != nil && !slices.ContainsFunc(row.shownBy, held) {
			gaps = append(gaps, Gap{Kind: kind, Cause: LeftOut})
		}
	}
	return Restore(store, gaps)
}

// Restore returns a Snapshot of objects that are known to be the whole cluster but for the gaps.
func Restore(store *Store, gaps []Gap) *Snapshot {
	s := newSnapshot(store)
	s.readsCertificates = true
	for kind := range kinds {
		s.lists[kind] = nil
	}
	for _, gap := range gaps {
		if len(gap.Objects) == 0 {
			s.lists[gap.Kind] = &gap
		}
		for _, object := range gap.Objects {
			namespace, name, _ := strings.Cut(object, "/")
			gap.Objects = []string{object}
			s.unread[Key{gap.Kind, namespace, name}] = gap
		}
	}
	return s
}

func newSnapshot(store *Store) *Snapshot {
	return &Snapshot{Store: store, lists: map[Kind]*Gap{}, unread: map[Key]Gap{}}
}

// Release returns a Snapshot with the same client and gaps and no objects, so that they can be collected.
func (s *Snapshot) Release() *Snapshot {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return &Snapshot{
		Store: &Store{}, Client: s.Client, discovery: s.discovery, byName: byName{turns: s.byName.turns},
		lists: maps.Clone(s.lists), unread: maps.Clone(s.unread),
	}
}

// View implements Reader. A failed read fails the view only if no verdict can be trusted without the object.
func (s *Snapshot) View(ctx context.Context) *View {
	return &View{
		store: s.Store, listed: s.Visible, metadataOnly: !s.readsCertificates,
		fetch: func(key Key) (client.Object, error) {
			object, err := s.Get(ctx, key)
			if gap, ok := errors.AsType[Gap](err); ok && (gap.Cause == LeftOut || !key.Kind.essential()) {
				return nil, errNotVisible
			}
			return object, err
		},
	}
}

// essential kinds are those without which a verdict could be false.
func (k Kind) essential() bool { return kinds[k].use&(ForChecks|ForIssuance) != 0 && !k.Optional() }

// Get returns an object, or nil if it does not exist. What the lists do not cover is read by name,
// as Secrets always are, since a user who may not list a kind may still get one object. An error is a Gap.
func (s *Snapshot) Get(ctx context.Context, key Key) (client.Object, error) {
	if object := s.Store.Get(key); object != nil {
		return object, nil
	}
	s.mu.RLock()
	gap, listed := s.lists[key.Kind]
	unread, failed := s.unread[key]
	s.mu.RUnlock()
	covered := listed && (gap == nil || !gap.hides(key.Namespace))
	switch {
	case unread.Cause == NotFound:
		return nil, nil
	case failed:
		return nil, unread
	case covered && (s.Client == nil || kinds[key.Kind].selectors == nil):
		return nil, nil
	case s.Client == nil && key.Kind == Secret && gap.Cause == NotAskedFor:
		return nil, s.note(key, Gap{Kind: Secret, Cause: LeftOut})
	case s.Client == nil:
		return nil, *gap
	default:
		return s.readByName(ctx, key)
	}
}

// note records why a read by name gave no object.
func (s *Snapshot) note(key Key, gap Gap) Gap {
	gap.Objects = []string{key.Namespace + "/" + key.Name}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unread[key] = gap
	return gap
}

// Visible reports whether an object of this kind that is missing from a namespace really does not exist.
// The Secrets of an API server, or of its dump, are read by name, and each read says for itself whether it was answered.
func (s *Snapshot) Visible(kind Kind, namespace string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	gap, listed := s.lists[kind]
	if kind == Secret && (s.Client != nil || (gap != nil && gap.Cause == NotAskedFor)) {
		return true
	}
	return listed && (gap == nil || !gap.hides(namespace))
}

// ListErr returns the Gap in a kind's list, or nil if the list is whole.
func (s *Snapshot) ListErr(kind Kind) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if gap := s.lists[kind]; gap != nil && gap.Cause != NotServed {
		return *gap
	}
	return nil
}

// Gaps returns what could not be read so far, sorted by kind. The reads by name of one kind and cause make one Gap.
func (s *Snapshot) Gaps() (gaps []Gap) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, gap := range s.lists {
		if gap != nil {
			gaps = append(gaps, *gap)
		}
	}
	gaps = append(gaps, s.gapsByName(false)...)
	slices.SortStableFunc(gaps, func(a, b Gap) int { return cmp.Compare(a.Kind, b.Kind) })
	return gaps
}

// gapsByName returns either those of the objects that do not exist, or all the others.
func (s *Snapshot) gapsByName(notFound bool) (gaps []Gap) {
	for _, key := range slices.SortedFunc(maps.Keys(s.unread), CompareKeys) {
		unread := s.unread[key]
		if (unread.Cause == NotFound) != notFound {
			continue
		}
		i := slices.IndexFunc(gaps, func(g Gap) bool { return g.Kind == unread.Kind && g.Cause == unread.Cause })
		if i < 0 {
			i, gaps = len(gaps), append(gaps, Gap{Kind: unread.Kind, Cause: unread.Cause, Message: unread.Message})
		}
		gaps[i].Objects = append(gaps[i].Objects, unread.Objects...)
	}
	return gaps
}

// Unlisted returns the gaps that Restore needs besides Gaps: each kind that was not listed,
// and the objects that were asked for by name and do not exist.
func (s *Snapshot) Unlisted() (gaps []Gap) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, kind := range append(Kinds(^0), Secret) {
		if _, listed := s.lists[kind]; !listed {
			gaps = append(gaps, Gap{Kind: kind, Cause: NotAskedFor})
		}
	}
	return append(gaps, s.gapsByName(true)...)
}

// CompareKeys orders keys by kind, namespace and name.
func CompareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
