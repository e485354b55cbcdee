package stored_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/certfence/certfence/policy/stored"
)

// A fleet is upgraded a cluster at a time, so status reads what older leaders publish.
func TestAReleasedStatusIsReadWhole(t *testing.T) {
	const released = `{"leader": "a", "version": "0.1.0", "role": "member", "bypassed": true, "policyHash": "0123456789ab",
		"policy": {"version": 1, "topology": {"mode": "enforce"}}, "held": 2, "rejected": 96, "contradicted": 1,
		"sources": [{"name": "00-fleet", "digest": "d", "error": "e", "changed": "2030-01-01T00:00:00Z", "propagated": true}]}`
	decoder := json.NewDecoder(strings.NewReader(released))
	decoder.DisallowUnknownFields()
	var status stored.Status
	if err := decoder.Decode(&status); err != nil {
		t.Fatal(err)
	}
	got := []any{status.Held, status.Rejected, status.Bypassed, string(status.Policy.Topology.Mode), status.Sources[0].Propagated}
	if diff := cmp.Diff([]any{2, 96, true, "enforce", true}, got); diff != "" {
		t.Error(diff)
	}
}
