// Package compat_test holds certfence to what release 0.1.0 stored. The integration tests upgrade a cluster from it.
package compat_test

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy"
)

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", filepath.Join(path...)))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestReleasedPoliciesKeepTheirHashes(t *testing.T) {
	var hashes map[string]string
	if err := yaml.Unmarshal(read(t, "policy-hashes.yaml"), &hashes); err != nil || len(hashes) == 0 {
		t.Fatalf("got %v: %v", hashes, err)
	}
	for name, want := range hashes {
		document, err := policy.Parse(string(read(t, "policy", name)))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := policy.Merge(document).Hash(); got != want {
			t.Errorf("%s: the hash was %s, and is now %s", name, want, got)
		}
	}
}
