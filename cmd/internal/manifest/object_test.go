package manifest

import (
	"encoding/json"
	"slices"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/randfill"

	"github.com/certfence/certfence/policy/cluster"
)

func TestBothDecodersReadEveryField(t *testing.T) {
	const raw = `{"a":1}`
	filler := randfill.NewWithSeed(1).NilChance(0.1).NumElements(1, 1).Funcs(
		func(f *metav1.FieldsV1, _ randfill.Continue) { f.SetRawString(raw) },
		func(r *runtime.RawExtension, _ randfill.Continue) { r.Raw = []byte(raw) },
		func(j *apiextensionsv1.JSON, _ randfill.Continue) { j.Raw = []byte(raw) },
	)
	fromDumps := []cluster.Kind{
		cluster.CertificateRequest, cluster.Order, cluster.Challenge, cluster.ConfigMap,
		"Pod", "HTTPRoute", "Work", "ResourceBinding",
	}
	for _, kind := range slices.Concat(decidingKinds, supportingKinds, fromDumps) {
		for range 10 {
			filled, fast, usual := kind.New(), kind.New(), kind.New()
			filler.Fill(filled)
			data, err := json.Marshal(filled)
			if err == nil {
				_, err = kjson.UnmarshalStrict(data, usual)
			}
			if err == nil {
				err = jsonv2.Unmarshal(data, fast, jsonv2.RejectUnknownMembers(true))
			}
			if err != nil || !equality.Semantic.DeepEqual(fast, usual) {
				t.Fatalf("%s: the decoders differ (%v) on\n%s", kind, err, data)
			}
		}
	}
}
