package admit

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
)

// A patch names just the fields that change. One made by comparing typed
// objects would also delete the fields of a newer cert-manager.
type patch []operation

type operation struct {
	Op    string `json:"op"`
	From  string `json:"from,omitempty"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

func (p *patch) set(path string, value any) {
	*p = append(*p, operation{Op: "add", Path: path, Value: value})
}

// restoreManager puts a field manager's entry back to its old time and position, after we have undone
// its update. The API server would otherwise store a new version for that change alone.
func (p *patch) restoreManager(before, after []manager) {
	at := func(i int) string { return "/metadata/managedFields/" + strconv.Itoa(i) }
	for from, touched := range after {
		to := slices.IndexFunc(before, func(m manager) bool {
			return m.Name == touched.Name && m.Operation == touched.Operation && m.Subresource == touched.Subresource
		})
		if len(before) == len(after) && to >= 0 && before[to].Time != touched.Time && before[to].Time != "" {
			p.set(at(from)+"/time", before[to].Time)
			if from != to {
				*p = append(*p, operation{Op: "move", From: at(from), Path: at(to)})
			}
			return
		}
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
