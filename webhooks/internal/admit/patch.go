package admit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
)

// A patch names just the fields that change. One made by comparing typed
// objects would also delete the fields of a newer cert-manager.
type patch []operation

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

func (p *patch) set(path string, value any) {
	*p = append(*p, operation{Op: "add", Path: path, Value: value})
}

// replace sets an optional field, or removes it if the value is the zero one.
func replace[T comparable](p *patch, path string, old, value T) {
	var zero T
	if value != zero {
		p.set(path, value)
	} else if old != zero {
		*p = append(*p, operation{Op: "remove", Path: path})
	}
}

func (p *patch) annotate(existing, wanted map[string]string) {
	const path = "/metadata/annotations"
	if len(existing) == 0 {
		p.set(path, wanted)
		return
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		p.set(path+"/"+strings.ReplaceAll(key, "/", "~1"), wanted[key])
	}
}

func (p *patch) addTo(response *admissionv1.AdmissionResponse) {
	if len(*p) > 0 {
		response.Patch, _ = json.Marshal(*p) // plain data always encodes
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	}
}
