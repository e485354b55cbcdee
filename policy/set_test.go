package policy_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
)

func TestSetKeepsTheLastGoodVersionOfEach(t *testing.T) {
	set := policy.Set{}
	for _, step := range []struct {
		what, name, text string
		mode             policy.Mode
		paused           bool
	}{
		{"a later name", "50-region", "topology: {mode: enforce}", policy.Enforce, false},
		{"an earlier name loses", "00-fleet", "topology: {mode: disabled}", policy.Enforce, false},
		{"a bad edit changes nothing", "50-region", "topology: {mode: nonsense}", policy.Enforce, false},
		{"one that was never good is left out", "99-local", "pausd: true", policy.Enforce, false},
		{"a pause applies beside a bad one", "99-local", "paused: true", policy.Enforce, true},
		{"removal forgets the last good version", "50-region", "", policy.Disabled, true},
	} {
		if step.text == "" {
			delete(set, step.name)
		} else {
			err := set.Put(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: step.name}, Data: map[string]string{policy.ConfigMapKey: step.text}})
			if _, want := policy.Parse(step.text); (err == nil) != (want == nil) {
				t.Errorf("%s: Put gave %v, want %v", step.what, err, want)
			}
		}
		if p := set.Policy(); p.Topology.Mode != step.mode || p.Paused != step.paused {
			t.Errorf("%s: mode %s, paused %t; want %+v", step.what, p.Topology.Mode, p.Paused, step)
		}
	}
}

func TestSetSaysWhyAConfigMapHasNoPolicy(t *testing.T) {
	for want, configMap := range map[string]*corev1.ConfigMap{
		`data[policy.yaml]: Required value: the ConfigMap has the keys ["policy.yml"]`: {
			Data: map[string]string{"policy.yml": "paused: true"},
		},
		"binaryData[policy.yaml]: the policy belongs under data; save the file as UTF-8": {
			BinaryData: map[string][]byte{policy.ConfigMapKey: []byte("\xff\xfe{\x00}\x00")},
		},
	} {
		set := policy.Set{}
		if err := set.Put(configMap); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
