package policy

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/policy/finding"
)

// A Set holds the documents of a cluster's policy ConfigMaps, by name.
type Set map[string]*Document

// Put adds or replaces a ConfigMap. An invalid one changes nothing, and the error says what is wrong with it.
func (s Set) Put(configMap *corev1.ConfigMap) error {
	document, err := parseConfigMap(configMap)
	if err == nil {
		s[configMap.Name] = document
	}
	return err
}

// Policy merges the documents in name order.
func (s Set) Policy() *Policy {
	var documents []*Document
	for _, name := range slices.Sorted(maps.Keys(s)) {
		documents = append(documents, s[name])
	}
	return Merge(documents...)
}

func parseConfigMap(configMap *corev1.ConfigMap) (*Document, error) {
	if text, found := configMap.Data[ConfigMapKey]; found {
		return Parse(text)
	}
	// kubectl's --from-file uses binaryData for a file that is not UTF-8, such as one from PowerShell.
	if _, found := configMap.BinaryData[ConfigMapKey]; found {
		return nil, fmt.Errorf("binaryData[%s]: the policy belongs under data; save the file as UTF-8", ConfigMapKey)
	}
	keys := finding.Printable(fmt.Sprintf("%q", slices.Sorted(maps.Keys(configMap.Data))), 200)
	return nil, fmt.Errorf("data[%s]: Required value: the ConfigMap has the keys %s", ConfigMapKey, keys)
}

// Unlabelled warns of each ConfigMap that holds a policy and lacks the label that would put it in force.
func Unlabelled(configMaps ...corev1.ConfigMap) (warnings []string) {
	for _, configMap := range configMaps {
		if _, found := configMap.Data[ConfigMapKey]; found && configMap.Labels[ConfigMapLabel] != "true" {
			warnings = append(warnings, fmt.Sprintf(`ConfigMap %s has a %s, which is ignored until it has the label %s: "true"`,
				configMap.Name, ConfigMapKey, ConfigMapLabel))
		}
	}
	return warnings
}
