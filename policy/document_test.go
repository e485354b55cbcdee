package policy_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy"
)

func merge(t *testing.T, texts ...string) *policy.Policy {
	t.Helper()
	var documents []*policy.Document
	for _, text := range texts {
		document, err := policy.Parse(text)
		if err != nil {
			t.Fatalf("parsing %q: %v", text, err)
		}
		documents = append(documents, document)
	}
	return policy.Merge(documents...)
}

func TestParseNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		`topology: {mod: enforce}`: `unknown field "topology.mod"`,
		`Paused: true`:             `unknown field "Paused"`,
		`exemptions: [{namespace: shop, why: x, until: "2030-01-01"}]`:  `unknown field "exemptions[0].namespace"`,
		`topology: {mode: enforcing}`:                                   `topology.mode: Invalid value: "enforcing": must be one of [disabled audit enforce]`,
		`topology: {mode: off}`:                                         `topology.mode: must be text, but is of type bool`,
		`topology: {action: allow}`:                                     `topology.action: Invalid value`,
		`topology: {controlPlaneIssuers: [acme]}`:                       `topology.controlPlaneIssuers[0]: Invalid value`,
		`topology: {controlPlaneIssuers: [Issuer/acme]}`:                `topology.controlPlaneIssuers[0]: Invalid value`,
		`topology: {controlPlaneIssuers: ClusterIssuer/acme}`:           `topology.controlPlaneIssuers: must be a list, but is of type string`,
		`topology: {redirect: {gateway: {namespace: edge}}}`:            `topology.redirect.gateway.name: Invalid value`,
		`topology: {redirect: {gateway: {name: a}, issuer: {name: b}}}`: `topology.redirect: Forbidden`,
		`paused: "true"`:           `paused: must be true or false`,
		`version: 2`:               `version: Invalid value: 2`,
		`preflight: {budget: 10s}`: `preflight.budget: Invalid value`,
		`preflight: {budget: 1}`:   `preflight.budget: must be text`,
		`preflight: {resolvers: ["192.0.2.53:53", 192.0.2.53]}`:              `preflight.resolvers[1]: Invalid value`,
		`preflight: {edge: {addresses: [edge.example.net]}}`:                 `preflight.edge.addresses[0]: Invalid value`,
		`preflight: {edge: {hostnames: [192.0.2.1]}}`:                        `preflight.edge.hostnames[0]: Invalid value`,
		`preflight: {authorities: [{public: true}]}`:                         `preflight.authorities[0].directory: Invalid value`,
		`exemptions: [{why: none, namespaces: []}]`:                          `exemptions[0]: Required value`,
		`exemptions: [{until: 31/01/2030}]`:                                  `exemptions[0].until: Invalid value`,
		"paused: true\npaused: false":                                        `"paused" already set`,
		"paused: false\n---\npaused: true":                                   `several YAML documents`,
		"- paused: true":                                                     `the policy: must be a mapping`,
		"topology:\n\tmode: audit":                                           `line 2`,
		"# " + strings.Repeat("x", 300<<10):                                  `the limit is 262144`,
		"paused: " + strings.Repeat("[", 50000) + strings.Repeat("]", 50000): `exceeded max depth`,
	} {
		if _, err := policy.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.70q) = %v, want an error with %q", text, err, want)
		}
	}
}

func TestParseRefusesAliasesThatMultiply(t *testing.T) {
	text := "exemptions:\n- {why: &a " + strings.Repeat("x", 100<<10) + "}\n" + strings.Repeat("- {why: *a}\n", 5000)
	if _, err := policy.Parse(text); err == nil || !strings.Contains(err.Error(), "expands") {
		t.Errorf("got %.200v, want a refusal of the expansion", err)
	}
}

func TestParseReadsTextAsPeopleSaveIt(t *testing.T) {
	const clean = "topology:\n  mode: enforce\nexemptions:\n- namespaces: [shop]\n  until: \"2030-01-31\"\n"
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark":  "\ufeff" + clean,
		"document markers": "# fleet\n---\n" + clean + "---\n",
		"unquoted date":    strings.ReplaceAll(clean, `"`, ""),
		"empty sections":   clean + "preflight:\n",
	} {
		if diff := cmp.Diff(merge(t, clean), merge(t, text)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestMerge(t *testing.T) {
	got := merge(t, `
paused: true
topology:
  mode: enforce
  ownerFallback: true
  controlPlaneIssuers: [ClusterIssuer/a, ClusterIssuer/b]
  externallySolvedIssuers: [ClusterIssuer/x]
  redirect: {gateway: {namespace: edge, name: public, sectionName: http}}
preflight:
  edge: {addresses: [192.0.2.1], hostnames: [edge.example.net]}
  authorities: [{directory: "https://a.example.net", public: true, caaIdentities: [a.example.net]}]
exemptions: [{namespaces: [one], why: first}]
`, `
paused: false
topology:
  action: redirect
  ownerFallback: null
  controlPlaneIssuers: [ClusterIssuer/c]
  redirect: {issuer: {name: local}}
preflight:
  edge: {addresses: []}
  authorities: [{directory: "https://b.example.net"}]
exemptions: [{hostnames: [two.example.com]}]
`, "")

	want := policy.Default()
	want.Topology = policy.Topology{
		Mode: policy.Enforce, Action: policy.Redirect, Scope: policy.ScopeShim,
		ControlPlaneIssuers: []string{"ClusterIssuer/c"}, ExternallySolvedIssuers: []string{"ClusterIssuer/x"},
		Redirect: policy.RedirectTarget{Issuer: &policy.IssuerTarget{Name: "local"}},
	}
	want.Preflight.Edge = policy.Edge{Addresses: []string{}, Hostnames: []string{"edge.example.net"}}
	want.Preflight.Authorities = []policy.Authority{{Directory: "https://b.example.net"}}
	want.Exemptions = []policy.Exemption{{Namespaces: []string{"one"}, Why: "first"}, {Hostnames: []string{"two.example.com"}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// testdata/v1.yaml has every field of the released format, and must always open whole.
func TestVersion1Opens(t *testing.T) {
	text, err := os.ReadFile("testdata/v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var want policy.Policy
	if err := yaml.UnmarshalStrict(text, &want); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(&want, merge(t, string(text))); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	whole, err := os.ReadFile("testdata/v1.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(whole))
	f.Add("a: &a [*a]\n---\npaused: yes")
	f.Fuzz(func(t *testing.T, text string) {
		document, err := policy.Parse(text)
		if err != nil {
			return
		}
		// What was accepted can be written out and read back, and means the same.
		merged := policy.Merge(document)
		written, err := yaml.Marshal(merged)
		if err != nil {
			return // the YAML library cannot write every string that it reads
		}
		if again := merge(t, string(written)); again.Hash() != merged.Hash() {
			t.Error(cmp.Diff(merged, again))
		}
	})
}
