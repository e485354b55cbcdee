//go:build real && linux

package real

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy/finding"
)

// zoneFaults make the test DNS server answer as Unbound does for the broken zones.
var zoneFaults = map[zone]string{expiredZone: "BOGUS", wrongKeyZone: "BOGUS", lameZone: "SERVFAIL"}

// preflightReasons are those of the table's Fails that the topology check never gives.
var preflightReasons = []finding.Reason{
	finding.PointsElsewhere, finding.NoSuchName, finding.NoAddress, finding.DanglingCNAME, finding.CNAMELoop,
	finding.ReservedAddress, finding.DNSSECBogus, finding.InvalidRequest, finding.RefusedByCA,
}

// caseFile returns the set-up in the format of test/cases, wanting what really happened.
func (tr *trial) caseFile(t *testing.T, cluster []unstructured.Unstructured) []byte {
	var manifests []string
	for _, object := range cluster {
		home := strings.TrimSuffix(cmp.Or(object.GetNamespace(), object.GetName()), sharedSuffix)
		if home == tr.name || object.GetKind() == "IngressClass" {
			manifest, err := yaml.Marshal(object.Object)
			must(t, err)
			manifests = append(manifests, string(manifest))
		}
	}
	// The case's own resolver takes Unbound's place.
	rules, _, _ := strings.Cut(policyText(), "  resolvers:")

	archive := &txtar.Archive{Comment: fmt.Appendf(nil,
		"Set-up %s of make test-real. With real cert-manager, Traefik, BIND and Pebble: %s.\n", tr.name, tr.describe())}
	add := func(name, content string) {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(content)})
	}
	add("role", "standalone")
	add("cluster.yaml", strings.Join(manifests, "---\n"))
	add("policy.yaml", rules)
	add("zone", tr.zone.apex()+aliasZone.apex()+tr.zoneText(tr.records))
	if fault, broken := zoneFaults[tr.zone]; broken {
		add("faults", fmt.Sprintf("*.%s. * %s", tr.zone, fault))
	}
	add("want", tr.name+"/"+subject+" "+tr.wantLine())
	return txtar.Format(archive)
}

func (tr *trial) wantLine() string {
	switch {
	case slices.Contains(preflightReasons, tr.want.fail):
		return "preflight=Fail/" + string(tr.want.fail)
	case tr.want.fail != "":
		return "topology=Fail/" + string(tr.want.fail)
	case tr.progress.issued:
		return "topology!=Fail/* preflight!=Fail/* action=allow"
	default:
		return "action=" + string(tr.checked.Action)
	}
}
