package policies

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/stored"
)

// Karmada puts one of these on an object that it propagates, or has delivered.
var propagationLabels = []string{
	"propagationpolicy.karmada.io/permanent-id",
	"clusterpropagationpolicy.karmada.io/permanent-id",
	"karmada.io/managed",
}

// describe returns what "certfence status" needs to compare a member's ConfigMap with the control plane's.
func describe(configMap *corev1.ConfigMap, valid bool) stored.Source {
	hasLabel := func(label string) bool { return configMap.Labels[label] != "" }
	source := stored.Source{Name: configMap.Name, Propagated: slices.ContainsFunc(propagationLabels, hasLabel)}
	const policyField = `"f:` + policy.ConfigMapKey + `"`
	for _, manager := range configMap.ManagedFields {
		ownsPolicy := manager.FieldsV1 != nil && strings.Contains(manager.FieldsV1.GetRawString(), policyField)
		if ownsPolicy && manager.Time != nil && manager.Time.After(source.Changed) {
			source.Changed = manager.Time.UTC()
		}
	}
	if valid {
		// An override rewrites the YAML's layout, even where it changes no field.
		fields, _ := yaml.YAMLToJSON([]byte(configMap.Data[policy.ConfigMapKey])) // it has parsed already
		sum := sha256.Sum256(fields)
		source.Digest = hex.EncodeToString(sum[:6])
	}
	return source
}
