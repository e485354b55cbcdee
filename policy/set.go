package policy

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/policy/finding"
)

// A Set composes a cluster's policy ConfigMaps, keeping the last good version
// of each. The zero Set is empty. It is not safe for concurrent use.
type Set struct {
	members map[string]member
}

type member struct {
	lastGood *Document
	invalid  bool
}

// Put adds or replaces a ConfigMap, and says what is wrong with it, if anything.
func (s *Set) Put(configMap *corev1.ConfigMap) error {
	if s.members == nil {
		s.members = map[string]member{}
	}
	document, err := parseConfigMap(configMap)
	if err != nil {
		document = s.members[configMap.Name].lastGood
	}
	s.members[configMap.Name] = member{lastGood: document, invalid: err != nil}
	return err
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

// Clone returns a Set that changes independently.
func (s *Set) Clone() *Set { return &Set{members: maps.Clone(s.members)} }

// Remove forgets a ConfigMap.
func (s *Set) Remove(name string) { delete(s.members, name) }

// Invalid counts the ConfigMaps whose current version is not in force.
func (s *Set) Invalid() (count int) {
	for _, m := range s.members {
		if m.invalid {
			count++
		}
	}
	return count
}

// Policy merges the ConfigMaps in name order. One that has no good version is left out.
func (s *Set) Policy() *Policy {
	var documents []*Document
	for _, name := range slices.Sorted(maps.Keys(s.members)) {
		if document := s.members[name].lastGood; document != nil {
			documents = append(documents, document)
		}
	}
	return Merge(documents...)
}
