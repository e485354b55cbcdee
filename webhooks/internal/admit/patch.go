package admit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
)

// A patch names just the fields that change. One made by comparing typed
// objects would also delete the fields of a newer cert-manager.
type patch []jsonpatch.Operation

func (p *patch) set(path string, value any) {
	*p = append(*p, jsonpatch.NewOperation("add", path, value))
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
