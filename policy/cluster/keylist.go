package cluster

import (
	"hash/maphash"
	"slices"
)

// A judgement reads a few objects, or one more for each listener of a Gateway.
const (
	fewKeys  = 4
	manyKeys = 64 + 2*fewKeys
)

var nameSeed = maphash.MakeSeed()

// A keyList is a map from keys that keeps their order. At a view's sizes it is cheaper than Go's map.
type keyList[V any] []keyed[V]

type keyed[V any] struct {
	value    V
	nameHash uint64
	key      Key
}

// find gives the key's value, or nil.
func (l keyList[V]) find(key Key) *V {
	hash := maphash.String(nameSeed, key.Name)
	for i := range l {
		if l[i].nameHash == hash && l[i].key == key {
			return &l[i].value
		}
	}
	return nil
}

// add takes a key that the list does not have.
func (l *keyList[V]) add(key Key, value V) {
	switch len(*l) {
	case 0:
		*l = slices.Grow(*l, fewKeys)
	case 2 * fewKeys:
		*l = slices.Grow(*l, manyKeys-len(*l))
	}
	*l = append(*l, keyed[V]{value, maphash.String(nameSeed, key.Name), key})
}
