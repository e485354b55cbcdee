package leader

import (
	"hash/maphash"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A summary is a Finding without its message.
type summary struct {
	Verdict finding.Verdict
	Reason  finding.Reason
}

// A report is what the leader keeps of the engine's Report on one object, for one check.
// Messages would be most of its memory, so they are left out.
type report struct {
	summary
	uid types.UID
	// wake is the decision that frees an object that cert-manager has left waiting, or "".
	wake string
	// awaitsRetry is true if a request is held only because its last Order was cleared.
	awaitsRetry bool
	// rejected has a finding for each Certificate that an owner's shim is denied.
	rejected []summary
	// failedNames lists the names that a Certificate's Fail says cannot be validated.
	failedNames []string
	// contradicted is true if the Certificate has issued despite that Fail.
	contradicted bool
	// slow is true if DNS took longer than slowAfter.
	slow bool
	// written is nil except in a Certificate's preflight report.
	written *written
}

// totals count Certificates. They are kept as reports change, so that reading them costs nothing.
type totals struct {
	Held, Rejected, Contradicted, AwaitingRetry int
}

// reports holds one check's reports, and knows which of them a change touches.
type reports struct {
	mu sync.RWMutex
	// Both maps are keyed by a Key's hash, which takes a sixth of the Key's memory.
	entries map[uint64]*entry
	readers map[uint64][]*entry
	totals  totals

	// version counts changes. changedAt has the latest for each bucket of hashes,
	// which tells an evaluation whether something that it read has changed since.
	version   uint64
	changedAt [1 << 13]uint64
}

type entry struct {
	report
	key   cluster.Key
	reads []uint64
}

var seed = maphash.MakeSeed()

func hash[T comparable](value T) uint64 { return maphash.Comparable(seed, value) }

func newReports() *reports {
	return &reports{entries: map[uint64]*entry{}, readers: map[uint64][]*entry{}}
}

// get returns the zero report if there is none.
func (r *reports) get(key cluster.Key) report {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if e := r.entries[hash(key)]; e != nil {
		return e.report
	}
	return report{}
}

// each must not be given a function that calls r.
func (r *reports) each(visit func(report)) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, e := range r.entries {
		visit(e.report)
	}
}

func (r *reports) currentVersion() uint64 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.version
}

func (r *reports) currentTotals() totals {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.totals
}

// put keeps a report that was begun at a version. It is stale if any of its reads has changed since.
func (r *reports) put(key cluster.Key, latest report, reads []cluster.Key, begunAt uint64) (stale bool) {
	hashes := make([]uint64, len(reads))
	for i, read := range reads {
		hashes[i] = hash(read)
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)

	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[hash(key)]
	if e == nil {
		e = &entry{key: key}
		r.entries[hash(key)] = e
	} else {
		r.count(e, -1)
	}
	e.report = latest
	r.count(e, 1)
	r.index(e, hashes)
	return slices.ContainsFunc(hashes, func(h uint64) bool { return *r.bucket(h) > begunAt })
}

// expect notes something that an object will read when it is first evaluated,
// so that a change to that can already move it to the front of the queue.
func (r *reports) expect(key, read cluster.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries[hash(key)] == nil {
		e := &entry{key: key}
		r.entries[hash(key)] = e
		r.index(e, []uint64{hash(read)})
	}
}

func (r *reports) forget(key cluster.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.entries[hash(key)]; e != nil {
		r.count(e, -1)
		r.index(e, nil)
		delete(r.entries, hash(key))
	}
}

// changed notes a change, and returns the objects whose reports depend on it.
func (r *reports) changed(keys []cluster.Key) (touched []cluster.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.version++
	for _, key := range keys {
		h := hash(key)
		*r.bucket(h) = r.version
		for _, e := range r.readers[h] {
			touched = append(touched, e.key)
		}
	}
	return touched
}

func (r *reports) bucket(h uint64) *uint64 { return &r.changedAt[h%uint64(len(r.changedAt))] }

// index replaces an entry's reads, which are sorted. It touches only those that differ.
func (r *reports) index(e *entry, reads []uint64) {
	for _, h := range e.reads {
		if _, still := slices.BinarySearch(reads, h); still {
			continue
		}
		r.readers[h] = slices.DeleteFunc(r.readers[h], func(reader *entry) bool { return reader == e })
		if len(r.readers[h]) == 0 {
			delete(r.readers, h)
		}
	}
	for _, h := range reads {
		if _, already := slices.BinarySearch(e.reads, h); !already {
			r.readers[h] = append(r.readers[h], e)
		}
	}
	e.reads = slices.Clone(reads)
}

func (r *reports) count(e *entry, sign int) {
	r.totals.Rejected += sign * len(e.rejected)
	if e.awaitsRetry {
		r.totals.AwaitingRetry += sign
	}
	if e.contradicted {
		r.totals.Contradicted += sign
	}
	if e.key.Kind == cluster.CertificateRequest && e.uid != "" {
		r.totals.Held += sign
	}
}
