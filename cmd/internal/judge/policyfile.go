package judge

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
)

// maxPolicyBytes leaves room for the rest of a rendered chart.
const maxPolicyBytes = 16 << 20

// readPolicy merges files as a cluster would: ConfigMaps in name order. Bare
// policies have no name, so they come last, in the order given.
func readPolicy(reader manifest.Reader, paths []string) (*policy.Policy, error) {
	var set policy.Set
	for i, path := range paths {
		err := reader.Open(path, func(file io.Reader) error {
			text, err := io.ReadAll(io.LimitReader(file, maxPolicyBytes+1))
			switch {
			case err != nil:
				return err
			case len(text) > maxPolicyBytes:
				return fmt.Errorf("it is larger than the limit of %d MiB for a policy", maxPolicyBytes>>20)
			case manifest.HasObjects(text):
				return putConfigMaps(&set, text)
			default:
				return set.Put(&corev1.ConfigMap{
					ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("~%04d", i)},
					Data:       map[string]string{policy.ConfigMapKey: string(text)},
				})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return set.Policy(), nil
}

func putConfigMaps(set *policy.Set, text []byte) error {
	objects, err := manifest.Decode(bytes.NewReader(text))
	if err != nil {
		return err
	}
	var outcomes []error
	for _, object := range objects {
		if configMap, ok := object.(*corev1.ConfigMap); ok && (isPolicy(configMap) || configMap.Data[policy.ConfigMapKey] != "") {
			outcomes = append(outcomes, put(set, configMap))
		}
	}
	if len(outcomes) == 0 {
		return fmt.Errorf("it holds neither a policy nor a ConfigMap with the key %s", policy.ConfigMapKey)
	}
	return errors.Join(outcomes...)
}
