package cluster

import (
	"fmt"

	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
)

// recent holds the values that objects have had lately, so that the next
// object with an equal one can share it. Stored objects are never changed.
var recent = lru.New(512)

// maxSharedBytes bounds what recent holds on to, after the objects have gone.
const maxSharedBytes = 2048

type recentKey[T any] string

func shared[T any](identity string, value T) T {
	if len(identity) > maxSharedBytes {
		return value
	}
	if earlier, found := recent.Get(recentKey[T](identity)); found {
		return earlier.(T)
	}
	recent.Add(recentKey[T](identity), value)
	return value
}

func sharedText[T ~string](text T) T { return shared(string(text), text) }

func sharedIssuer(ref cmmeta.IssuerReference) cmmeta.IssuerReference {
	return cmmeta.IssuerReference{Group: sharedText(ref.Group), Kind: sharedText(ref.Kind), Name: sharedText(ref.Name)}
}

// sharedMap is worth its cost because even the smallest map takes over 300 bytes.
func sharedMap(entries map[string]string) map[string]string {
	if len(entries) == 0 {
		return nil
	}
	copied := make(map[string]string, len(entries))
	for key, value := range entries {
		copied[sharedText(key)] = sharedText(value)
	}
	return shared(fmt.Sprintf("%q", copied), copied)
}

// sharedManagers keeps only the managers' names.
func sharedManagers(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	managers, names := make([]metav1.ManagedFieldsEntry, len(entries)), make([]string, len(entries))
	for i, entry := range entries {
		managers[i].Manager, names[i] = entry.Manager, entry.Manager
	}
	return shared(fmt.Sprintf("%q", names), managers)
}
