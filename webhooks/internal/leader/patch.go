package leader

import (
	"context"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/stored"
)

const patchTimeout = 30 * time.Second

// patchAnnotations sets annotations, and removes those whose value is empty. It fails
// with a conflict if the object has changed since it was read, unless it has no resource version.
func patchAnnotations(ctx context.Context, c client.Writer, object client.Object, annotations map[string]string) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion,omitempty"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion = object.GetResourceVersion()
	patch.Metadata.Annotations = map[string]*string{}
	for key, value := range annotations {
		patch.Metadata.Annotations[key] = nil
		if value != "" {
			patch.Metadata.Annotations[key] = &value
		}
	}
	encoded, _ := json.Marshal(patch) // plain data always encodes

	// The client decodes the reply into its argument, and the cache's objects are shared.
	target := &metav1.PartialObjectMetadata{}
	target.Namespace, target.Name = object.GetNamespace(), object.GetName()
	target.SetGroupVersionKind(cluster.KeyOf(object).Kind.GroupVersionKind())
	ctx, cancel := context.WithTimeout(ctx, patchTimeout)
	defer cancel()
	return c.Patch(ctx, target, client.RawPatch(types.MergePatchType, encoded), client.FieldOwner(stored.FieldManager))
}
