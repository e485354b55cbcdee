package check

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/cmd/internal/manifest"
)

const exemptShop = "---\napiVersion: v1\nkind: ConfigMap\n" +
	"metadata: {name: p, namespace: certfence, labels: {certfence.io/policy: 'true'}}\n" +
	"data: {policy.yaml: 'exemptions: [{namespaces: [shop]}]'}\n"

func TestFailOn(t *testing.T) {
	fallback := edit(tenantGateway, "listeners: [", "listeners: [{name: http, protocol: HTTP, port: 80}, ")
	for name, tt := range map[string]struct {
		files string
		fails []string
	}{
		"rejected": {issuer + tenantGateway, []string{"action", "fail", "warn", "unknown"}},
		"exempt":   {issuer + tenantGateway + exemptShop, []string{"fail", "warn", "unknown"}},
		"a Warn":   {issuer + fallback, []string{"warn", "unknown"}},
		"Unknown":  {tenantGateway, []string{"unknown"}},
		"a Pass":   {issuer + solverGateway + tenantGateway, nil},
	} {
		for _, level := range []string{"action", "fail", "warn", "unknown"} {
			output, failed := run(t, tt.files, "--role", "standalone", "-f", "-", "--fail-on", level)
			if failed != slices.Contains(tt.fails, level) {
				t.Errorf("%s, --fail-on %s: failed is %t\n%s", name, level, failed, output)
			}
		}
	}
}

func TestSource(t *testing.T) {
	const ingress = "---\napiVersion: networking.k8s.io/v1\nkind: Ingress\n" +
		"metadata: {name: site, namespace: shop, annotations: {cert-manager.io/cluster-issuer: acme}}\n" +
		"spec: {tls: [{hosts: [shop.example.com], secretName: site}]}\n"
	inFolder(t, map[string]string{"repo/shop.yaml": issuer + tenantGateway, "repo/apps/site.yaml": "# The site\n" + ingress})
	got := map[string]manifest.Source{}
	for _, result := range evaluated(t, edit(certificate, "web", "api", "web", "api"), "--role", "member", "-f", "repo").Results {
		got[result.Name] = result.Source
	}
	want := map[string]manifest.Source{
		"api": {File: "-", Line: 2}, "site": {File: filepath.FromSlash("repo/apps/site.yaml"), Line: 3},
		"web": {File: filepath.FromSlash("repo/shop.yaml"), Line: 11},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTwoOwnersOfOneSecretGiveOneResult(t *testing.T) {
	rival := edit(tenantGateway, "name: gw", "name: rival", "shop.example.com", "www.example.com")
	r := evaluated(t, issuer+solverGateway+tenantGateway+rival, "--role", "standalone")
	if summary(r) != "SecretTaken AtEdge" || r.Results[0].Source.Line != 25 {
		t.Errorf("got %s, from %s", summary(r), r.Results[0].Source)
	}
}

// validSARIF decodes the output, and holds it to the standard's schema.
func validSARIF(t *testing.T, schema *jsonschema.Schema, output string) sarifRun {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(output))
	if err == nil {
		err = schema.Validate(document)
	}
	var log sarifLog
	if err != nil || json.Unmarshal([]byte(output), &log) != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return log.Runs[0]
}

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile("testdata/sarif-schema-2.1.0.json")
	if err != nil {
		t.Fatal(err)
	}
	if schema.Validate(map[string]any{"version": "2.1.0", "runs": []any{map[string]any{}}}) == nil {
		t.Fatal("the schema accepts a run with no tool")
	}
	return schema
}

func TestSARIF(t *testing.T) {
	schema := compileSchema(t)
	inFolder(t, map[string]string{
		"my repo/a#1.yaml":         issuer + edit(tenantGateway, "shop.example.com", "shop.${DOMAIN}") + exemptShop,
		"my repo/chart/a.yaml":     "{{ if .a }}\nkind: Job\n",
		"healthy/all.yaml":         issuer + solverGateway + tenantGateway,
		"healthy/nothing/one.yaml": solverGateway,
	})
	absolute, err := filepath.Abs("my repo")
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ path, failOn, level string }{{"./my repo", "fail", "error"}, {absolute, "action", "warning"}} {
		output, _ := run(t, "", "--role", "standalone", "-o", "sarif", "-f", tt.path, "--fail-on", tt.failOn)
		run := validSARIF(t, schema, output)
		var got []string
		for _, result := range run.Results {
			place := result.Locations[0].Physical
			got = append(got, strings.Join([]string{
				string(run.Tool.Driver.Rules[result.RuleIndex].ID), result.Level,
				manifest.Source{File: place.Artifact.URI, Line: place.Region.StartLine}.String(),
			}, " "))
		}
		want := []string{"GatewayNotFound " + tt.level + " my%20repo/a%231.yaml:11", "Unrendered note my%20repo/a%231.yaml:11"}
		if !slices.Equal(got, want) || len(run.Invocations[0].Notifications) != 1 {
			t.Errorf("got %q in\n%s", got, output)
		}
		if message := run.Results[0].Message.Text; !strings.HasSuffix(message, "Not acted on: an exemption covers it") {
			t.Errorf("got the message %q", message)
		}
	}
	output, failed := run(t, "", "--role", "standalone", "-o", "sarif", "-f", "healthy")
	if run := validSARIF(t, schema, output); failed || len(run.Results) > 0 {
		t.Errorf("healthy files gave %s", output)
	}
}

func TestHostileNameBreaksNoFormat(t *testing.T) {
	const hostile = "\x7f\u009b\u202e\x1b"
	schema := compileSchema(t)
	files := issuer + edit(certificate, "shop.example.com", `a\x7f\u009b\u202e\e[b](c).example.com`, "spec: {", `spec: {"x\u202e": 1, `)
	inFolder(t, map[string]string{"repo/\u202elmay.yaml": files})
	for _, format := range []string{"text", "json", "yaml", "sarif"} {
		output, failed := run(t, "", "--role", "standalone", "-o", format, "-f", "repo")
		if !failed || strings.ContainsAny(output, hostile) {
			t.Errorf("%s: failed is %t, with %q", format, failed, output)
		}
		switch format {
		case "sarif":
			if text := validSARIF(t, schema, output).Results[0].Message.Text; strings.Contains(text, "[b](c)") {
				t.Errorf("a name became a link: %s", text)
			}
		case "json", "yaml":
			var r report
			if err := yaml.Unmarshal([]byte(output), &r); err != nil || !strings.Contains(r.Results[0].Preflight.Names[0].Name, hostile) {
				t.Errorf("%s does not give the name back: %v\n%s", format, err, output)
			}
		}
	}
}
