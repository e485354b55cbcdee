package fleet

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
)

// maxPolicyMiB leaves room for the rest of a rendered chart.
const maxPolicyMiB = 16

// readPolicy merges files as a cluster would: ConfigMaps in name order. Bare
// policies have no name, so they come last, in the order given.
func readPolicy(reader manifest.Reader, paths []string) (*policy.Policy, error) {
	set := policy.Set{}
	for i, path := range paths {
		text, err := reader.Text(path, maxPolicyMiB)
		if err != nil {
			return nil, err
		}
		objects, hasObjects, err := reader.Decode(text)
		switch {
		case hasObjects && err == nil:
			err = putConfigMaps(set, objects)
		case !hasObjects && isBlank(text):
			// An empty file usually means that the command that wrote it failed.
			err = errors.New("it is empty; for the default policy, write {} in it")
		case !hasObjects:
			err = set.Put(&corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("~%04d", i)},
				Data:       map[string]string{policy.ConfigMapKey: string(text)},
			})
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.Describe(path), err)
		}
	}
	return set.Policy(), nil
}

// isBlank reports whether YAML has nothing but comments and separators.
func isBlank(text []byte) bool {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := documents.Decode(&document); err != nil {
			return errors.Is(err, io.EOF)
		}
		if len(document.Content) > 0 && document.Content[0].Tag != "!!null" {
			return false
		}
	}
}

func putConfigMaps(set policy.Set, objects []client.Object) error {
	var outcomes []error
	for _, object := range objects {
		configMap, ok := object.(*corev1.ConfigMap)
		if ok && (isPolicy(configMap) || configMap.Data[policy.ConfigMapKey] != "") {
			outcomes = append(outcomes, put(set, configMap))
		}
	}
	if len(outcomes) == 0 {
		return fmt.Errorf("it holds neither a policy nor a ConfigMap with the key %s", policy.ConfigMapKey)
	}
	return errors.Join(outcomes...)
}
