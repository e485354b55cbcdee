package check

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type files = map[string]string

const (
	ingress = `---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: site
  namespace: shop
  annotations:
    cert-manager.io/cluster-issuer: acme
spec:
  tls: [{hosts: [shop.example.com], secretName: site}]
`
	values = `ingress:
  annotations:
    cert-manager.io/cluster-issuer: acme
`
	helmRelease = "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: chart, namespace: shop}\nspec:\n  values:\n"
	deployment  = "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, annotations: {host: shop.example.com}}\n"
	platform    = issuer + solverGateway
)

// misspelt has a typo in the name of the issuer.
func misspelt(text string) string { return edit(text, " acme", " amce") }

func indented(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") + "\n" }

// zoned is an issuer that solves only one zone.
func zoned(zone string) string {
	return edit(issuer, route, "dns01: {route53: {}}, selector: {dnsZones: ['"+zone+"']}")
}

func flux(name, path, rest string) string {
	return fmt.Sprintf("---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"+
		"metadata: {name: %s, namespace: flux-system}\nspec: {path: %q, sourceRef: {name: flux-system}, %s}\n", name, path, rest)
}

func argo(name, source, destination string) string {
	return fmt.Sprintf("---\napiVersion: argoproj.io/v1alpha1\nkind: Application\n"+
		"metadata: {name: %s}\nspec: {source: {%s}, destination: {%s}}\n", name, source, destination)
}

// A treeCase is a repository, what checkTree should return for it, and a part of a note.
type treeCase struct {
	files      files
	want, note string
}

// checkTree checks the working folder. It returns each result as "ROOT NAME REASON", with the place if that is a fault.
func checkTree(t *testing.T, args ...string) (results, notes string) {
	t.Helper()
	output, failed := run(t, "", append([]string{"--role", "member", "-o", "json"}, args...)...)
	var r report
	if err := json.Unmarshal([]byte(output), &r); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, result := range r.Results {
		line := fmt.Sprint(result.Root, " ", result.title(), " ", result.Topology.Reason)
		if verdict := result.Topology.Verdict; verdict == "Fail" || verdict == "Warn" {
			line += fmt.Sprintf(" %s %s", verdict, result.Source)
		}
		lines = append(lines, line)
	}
	results = filepath.ToSlash(strings.Join(slices.Sorted(slices.Values(lines)), "; "))
	if failed != strings.Contains(results, " Fail ") {
		t.Errorf("failed is %t, with %s", failed, results)
	}
	return results, filepath.ToSlash(strings.Join(r.Notes, "\n"))
}

func runTreeCases(t *testing.T, cases map[string]treeCase) {
	t.Helper()
	for name, tt := range cases {
		t.Run(name, func(t *testing.T) {
			inFolder(t, tt.files)
			if got, notes := checkTree(t, "-f", "."); got != tt.want || !strings.Contains(notes, tt.note) {
				t.Errorf("got  %s\nwant %s\nnotes: %s", got, tt.want, notes)
			}
		})
	}
}

// overlay has a base with these objects, and prod on top of it.
func overlay(base, prod string, more files) files {
	all := files{
		"base/kustomization.yaml": "resources: [all.yaml]", "base/all.yaml": base,
		"prod/kustomization.yaml": "resources: [../base]\n" + prod,
	}
	maps.Copy(all, more)
	return all
}

func TestKustomize(t *testing.T) {
	const passes = "prod shop/web Attachable"
	const rename = "patches: [{target: {kind: Certificate}, patch: '[{op: replace, path: /spec/issuerRef/name, value: acme}]'}]\n"
	const certificatePatch = "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata: {name: web, namespace: shop}\n"
	unset, remote := edit(certificate, "name: acme", "name: unset"), "bases: ['https://user:token@git.test/platform?ref=v1']\n"
	runTreeCases(t, map[string]treeCase{
		"an overlay patches the base": {files: overlay(platform+unset, rename, nil), want: passes},
		"a namespace": {
			files: overlay(certificate, "namespace: outlet", files{"platform.yaml": platform}), want: "prod outlet/web Attachable",
		},
		"a component": {files: overlay(platform+unset, "components: [../acme]", files{
			"acme/kustomization.yaml": "kind: Component\n" + rename,
		}), want: passes},
		"deprecated fields": {files: overlay(platform+unset+deployment, "commonLabels: {a: b}\npatchesStrategicMerge: [p.yaml]", files{
			"prod/p.yaml": certificatePatch + "spec: {issuerRef: {name: acme}}\n" + deployment,
		}), want: passes},
		"a value from a kind that is not checked": {files: overlay(zoned("example.com")+edit(certificate, "shop.example.com", "a.test")+deployment,
			"replacements: [{source: {kind: Deployment, fieldPath: metadata.annotations.host}, "+
				"targets: [{select: {kind: Certificate}, fieldPaths: [spec.dnsNames.0]}]}]", nil), want: "prod shop/web NoGatewaySolver"},
		"a value that passes through such a kind": {files: overlay(zoned("example.com")+certificate+edit(deployment, "shop.example.com", "unset"),
			"replacements: [{source: {kind: Certificate, fieldPath: spec.dnsNames.0}, "+
				"targets: [{select: {kind: Deployment}, fieldPaths: [metadata.annotations.host]}]}, "+
				"{source: {kind: Deployment, fieldPath: metadata.annotations.host}, "+
				"targets: [{select: {kind: Certificate}, fieldPaths: [spec.dnsNames.0]}]}]", nil), want: "prod shop/web NoGatewaySolver"},
		"a built-in transformer": {files: overlay(certificate, "transformers: [t.yaml]", files{
			"prod/t.yaml":   "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: p}, prefix: a-, fieldSpecs: [{path: metadata/name}]}",
			"platform.yaml": platform,
		}), want: "prod shop/a-web Attachable"},
		"a generated policy": {files: overlay(issuer+certificate, "configMapGenerator: [{name: p, namespace: certfence, "+
			"files: [policy.yaml], options: {labels: {certfence.io/policy: 'true'}}}]", files{
			"prod/policy.yaml": "topology: {controlPlaneIssuers: [ClusterIssuer/acme]}",
		}), want: "prod shop/web IssuedByControlPlane Fail base/all.yaml:11"},

		"a generated policy from another folder": {files: overlay(issuer+certificate, "configMapGenerator: [{name: p, namespace: certfence, "+
			"files: [../policy.yaml], options: {labels: {certfence.io/policy: 'true'}}}]", files{
			"policy.yaml": "topology: {controlPlaneIssuers: [ClusterIssuer/acme]}",
		}), want: "prod shop/web IssuedByControlPlane Fail base/all.yaml:11"},

		"the fault is in the base": {
			files: overlay(platform+misspelt(ingress), "", nil), want: "prod shop/site IssuerNotFound Fail base/all.yaml:24",
		},
		"the fault is in an inline patch": {
			files: overlay(platform+certificate, misspelt(rename), nil), want: "prod shop/web IssuerNotFound Fail prod/kustomization.yaml:2",
		},
		"the patch has its value first": {
			files: overlay(platform+certificate, edit(rename, "path: /spec/issuerRef/name, value: acme", "value: amce, path: /spec/issuerRef/name"), nil),
			want:  "prod shop/web IssuerNotFound Fail prod/kustomization.yaml:2",
		},
		"the fault is in a patch file": {files: overlay(zoned("example.com")+certificate, "patches: [{path: p.yaml}]", files{
			"prod/p.yaml": certificatePatch + "spec:\n  dnsNames: [shop.example.org]\n",
		}), want: "prod shop/web NoSolver Fail prod/p.yaml:5"},

		"a remote base may have the Gateway": {
			overlay(issuer+certificate, remote, nil), "prod shop/web Unrendered",
			"Left out what is remote: https://git.test/platform in prod/kustomization.yaml",
		},
		"or the issuer": {files: overlay(platform+unset, remote, nil), want: "prod shop/web IssuerNotFound"},
		"but hardly a misspelt one": {
			files: overlay(platform+misspelt(certificate), remote, nil), want: "prod shop/web IssuerNotFound Fail base/all.yaml:21",
		},
		"a patch of what it has": {files: overlay(platform+certificate, remote+"patches: [{path: p.yaml}]", files{
			"prod/p.yaml": edit(certificatePatch, "web", "remote"),
		}), want: passes},
		"a generator adds only what it names": {overlay(issuer+certificate, "generators: [g.yaml]", files{
			"prod/g.yaml": "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: secrets}}",
		}), "prod shop/web GatewayNotFound Fail base/all.yaml:11", "Left out what needs a plugin, since none is run: g.yaml in prod/kustomization.yaml"},
		"a transformer may change anything": {overlay(issuer+unset, "transformers: [t.yaml]", files{
			"prod/t.yaml": "{apiVersion: example.com/v1, kind: Fill, metadata: {name: fill}}",
		}), "prod shop/web Unrendered", "none is run: t.yaml"},
		"a missing patch": {overlay(issuer+certificate, "patches: [{path: p.yaml}]", nil), "prod shop/web Unrendered", "is not there: p.yaml"},
		"a build that fails": {
			overlay(issuer+certificate, edit(rename, "issuerRef", "absent"), nil), "prod shop/web Unrendered",
			"Could not build prod: replace operation does not apply",
		},
		"a base that fails": {
			overlay(issuer+certificate+certificate, "", nil), "prod shop/web Unrendered",
			"Could not build prod: accumulating resources from 'base/all.yaml': may not add resource",
		},
		"an issuer that could not be built": {
			files: overlay(zoned("example.org"), "typo: 1", files{"web.yaml": certificate}), want: ". shop/web Unrendered",
		},
		"an overlay that does not parse": {overlay(issuer+certificate, "a: [", nil), "prod shop/web Unrendered", "not valid YAML"},
		"a cycle": {
			files{"a/kustomization.yaml": "resources: [../b, web.yaml]", "a/web.yaml": issuer + certificate, "b/kustomization.yaml": "resources: [../a]"},
			"a shop/web Unrendered", "Could not build a: there is a cycle: b includes a, which leads back to it",
		},
	})
}

func TestKustomizationThatExpandsWithoutBound(t *testing.T) {
	tree := files{"0/kustomization.yaml": "resources: [web.yaml]", "0/web.yaml": issuer + certificate}
	for i := 1; i <= 80; i++ {
		for _, side := range []string{"a", "b"} {
			tree[fmt.Sprint(i, side, "/kustomization.yaml")] = fmt.Sprintf("{resources: [../%d], namePrefix: %s}", i-1, side)
		}
		tree[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%da, ../%[1]db]", i)
	}
	copies := "patches: [{target: {kind: Certificate}, patch: '[" + strings.Repeat(
		"{op: copy, from: /spec, path: /spec/a}, {op: copy, from: /spec, path: /spec/b}, ", 40) + "]'}]"
	runTreeCases(t, map[string]treeCase{
		"bases":  {tree, "80 shop/web Unrendered", "Could not build 80: it expands to more than the limit of"},
		"copies": {overlay(issuer+certificate, copies, nil), "prod shop/web Unrendered", "exceeding the limit"},
	})
}

func TestNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("fetched %s", r.URL) }))
	defer server.Close()
	const builtin = `transformers: ["{apiVersion: builtin, metadata: {name: t}, kind: `
	for _, field := range []string{
		"bases: [URL]", "bases: [URL.git]", "components: [URL]", "crds: [URL]", "configurations: [URL]", "openapi: {path: URL}",
		"patches: [{path: URL}]", "patchesStrategicMerge: [URL]", "replacements: [{path: URL}]",
		"configMapGenerator: [{name: a, files: [URL], envs: [URL]}]", "secretGenerator: [{name: a, files: [URL]}]",
		"generators: [URL]", "transformers: [URL]", "validators: [URL]", "helmCharts: [{name: a, repo: URL, valuesFile: URL}]",
		builtin + `PatchTransformer, path: URL}"]`, builtin + `ValueAddTransformer, targetFilePath: URL}"]`,
	} {
		inFolder(t, overlay(platform+certificate, strings.ReplaceAll(field, "URL", server.URL+"/a/b"), nil))
		if got, notes := checkTree(t, "-f", "."); !strings.HasPrefix(got, "prod shop/web") || strings.Contains(got, "Fail") {
			t.Errorf("%s: got %s\n%s", field, got, notes)
		}
	}
}

func TestOnlyAnOverlayIsNamed(t *testing.T) {
	inFolder(t, overlay(platform+certificate, "", files{"other/web.yaml": misspelt(certificate)}))
	for _, path := range []string{"prod", "prod/kustomization.yaml"} {
		if got, notes := checkTree(t, "-f", path); got != "prod shop/web Attachable" || notes != "" {
			t.Errorf("%s: got %s\n%s", path, got, notes)
		}
	}
}

func TestGeneratorReadsNothingOutsideThePaths(t *testing.T) {
	inFolder(t, overlay(platform+certificate, "configMapGenerator: [{name: p, files: [../private.txt]}]", files{"private.txt": "a"}))
	if _, notes := checkTree(t, "-f", "prod"); notes != "Left out what is outside the folders that -f names: ../private.txt in prod/kustomization.yaml" {
		t.Errorf("got %s", notes)
	}
}

func TestClusters(t *testing.T) {
	const local = "server: 'https://kubernetes.default.svc'"
	const settings = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: flux-system}\ndata: {ZONE: example.org}\n"
	folders := func(more files) files {
		all := files{"apps/web.yaml": certificate, "issuer/acme.yaml": issuer, "edge/public.yaml": solverGateway}
		maps.Copy(all, more)
		return all
	}
	withoutEdge := flux("apps", "./apps", "") + flux("issuer", "./issuer", "")
	substituting := func(postBuild, zone string) files {
		return folders(files{
			"prod/all.yaml":    flux("apps", "apps", "") + flux("issuer", "issuer", "postBuild: {"+postBuild+"}") + flux("vars", "vars", ""),
			"issuer/acme.yaml": zoned(zone), "vars/settings.yaml": settings,
		})
	}
	runTreeCases(t, map[string]treeCase{
		"Flux: one cluster lacks the Gateway": {
			files: folders(files{"prod/all.yaml": withoutEdge, "staging/all.yaml": withoutEdge + flux("edge", "./edge", "")}),
			want:  "prod shop/web GatewayNotFound Fail apps/web.yaml:2; staging shop/web Attachable",
		},
		"Flux: a bootstrapped cluster": {files: folders(files{
			"prod/all.yaml":                       withoutEdge + flux("edge", "edge", ""),
			"prod/flux-system/kustomization.yaml": "resources: [sync.yaml]", "prod/flux-system/sync.yaml": flux("flux-system", "./prod", ""),
		}), want: "prod shop/web Attachable"},
		"Flux: a target namespace": {
			files: folders(files{"prod/all.yaml": withoutEdge + flux("edge", "edge", "targetNamespace: other")}),
			want:  "prod shop/web GatewayNotFound Fail apps/web.yaml:2",
		},
		"Flux: a patch": {files: folders(files{"prod/all.yaml": flux("apps", "apps",
			"patches: [{target: {kind: Certificate}, patch: '[{op: replace, path: /spec/issuerRef/name, value: amce}]'}]"),
		}), want: "prod shop/web IssuerNotFound Fail prod/all.yaml:5"},
		"Flux: a variable": {files: substituting("substitute: {ZONE: example.com}", "${ZONE}"), want: "prod shop/web NoGatewaySolver"},
		"Flux: a variable from a ConfigMap": {
			files: substituting("substituteFrom: [{kind: ConfigMap, name: settings}]", "${ZONE}"),
			want:  "prod shop/web NoSolver Fail apps/web.yaml:5",
		},
		"Flux: a variable misspells the issuer": {files: folders(files{
			"prod/all.yaml": flux("apps", "apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}") + flux("vars", "vars", ""),
			"apps/web.yaml": edit(certificate, "acme", `"${CA}"`), "vars/settings.yaml": edit(settings, "ZONE: example.org", "CA: amce"),
		}), want: "prod shop/web IssuerNotFound Fail vars/settings.yaml:5"},
		"Flux: a variable names a chart's issuer": {files: folders(files{
			"prod/all.yaml": flux("apps", "apps", "postBuild: {substitute: {CA: amce}}"),
			"apps/web.yaml": edit(certificate, "acme", `"${CA}"`) + helmRelease + indented("makes: ${CA}"),
		}), want: "prod shop/web IssuerNotFound"},
		"Flux: a default": {files: substituting("substitute: {A: b}", "${ZONE:=example.com}"), want: "prod shop/web NoGatewaySolver"},
		"Flux: a Secret may set it": {
			files: substituting("substituteFrom: [{kind: Secret, name: settings}]", "${ZONE:=example.org}"), want: "prod shop/web Unrendered",
		},
		"Flux: another repository may have the Gateway": {
			files: files{"apps/web.yaml": issuer + certificate, "prod/all.yaml": flux("apps", "apps", "") + flux("edge", "elsewhere", "")},
			want:  "prod shop/web Unrendered",
		},
		"Flux: so may a chart in its namespace": {
			files: files{"all.yaml": issuer + certificate + edit(helmRelease, "shop", "edge")}, want: ". shop/web Unrendered",
		},
		"Flux: but not any chart": {
			files: files{"all.yaml": issuer + certificate + helmRelease}, want: ". shop/web GatewayNotFound Fail all.yaml:11",
		},
		"Flux: a cycle": {
			files: files{"a/all.yaml": flux("b", "b", ""), "b/all.yaml": flux("a", "a", "") + platform + certificate}, want: "a shop/web Attachable",
		},

		"Argo CD: destinations": {files: folders(files{"hub/all.yaml": argo("a", "path: apps", "name: east") + argo("b", "path: issuer", "name: east") +
			argo("c", "path: apps", "name: west") + argo("d", "path: issuer", "name: west") + argo("e", "path: edge", "name: west"),
		}), want: "east shop/web GatewayNotFound Fail apps/web.yaml:2; west shop/web Attachable"},
		"Argo CD: a folder for each Application": {files: folders(files{
			"a/app.yaml": argo("a", "path: apps", local) + argo("b", "path: issuer", local), "c/app.yaml": argo("c", "path: edge", local),
		}), want: "a shop/web Attachable"},
		"Argo CD: a namespace for what has none": {files: folders(files{
			"hub/all.yaml":     argo("a", "path: apps", local+", namespace: other") + argo("e", "path: edge", local+", namespace: edge"),
			"edge/public.yaml": edit(solverGateway, ", namespace: edge", ""),
		}), want: "hub shop/web Attachable"},
		"Argo CD: kustomize's settings": {files: folders(files{
			"hub/all.yaml": argo("a", "path: apps, kustomize: {namePrefix: a-}", local), "apps/kustomization.yaml": "resources: [web.yaml]",
		}), want: "hub shop/a-web Attachable"},
		"Argo CD: an ApplicationSet may give the namespace": {files: folders(files{
			"hub/set.yaml":     "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: all}}",
			"edge/public.yaml": edit(solverGateway, ", namespace: edge", ""),
		}), want: ". shop/web Unrendered"},

		"one candidate works": {
			files: files{"a/acme.yaml": zoned("example.org"), "b/acme.yaml": zoned("example.com"), "apps/web.yaml": certificate},
			want:  "apps shop/web NoGatewaySolver",
		},
		"none does": {
			files: files{"a/acme.yaml": zoned("example.org"), "b/acme.yaml": zoned("example.net"), "apps/web.yaml": certificate},
			want:  "apps shop/web NoSolver Fail apps/web.yaml:5",
		},
		"one combination works": {files: files{
			"a/acme.yaml": zoned("example.org"), "b/acme.yaml": issuer, "apps/web.yaml": certificate,
			"c/edge.yaml": edit(solverGateway, "All", "Same"), "d/edge.yaml": solverGateway,
		}, want: "apps shop/web Attachable"},
		"a folder's own issuer counts": {
			files: files{"prod/all.yaml": zoned("example.org") + certificate, "staging/all.yaml": zoned("example.com") + certificate},
			want:  "prod shop/web NoSolver Fail prod/all.yaml:14; staging shop/web NoGatewaySolver",
		},
		"overlays do not compete for a Secret": {files: overlay(platform+tenantGateway, "", files{
			"test/kustomization.yaml": "resources: [gw.yaml]", "test/gw.yaml": edit(tenantGateway, "gw", "a", "shop.example", "test.example"),
		}), want: "prod shop/web Attachable; test shop/web Attachable"},
	})
}

func TestUndefinedIssuer(t *testing.T) {
	const unknown = ". shop/site IssuerNotFound"
	with := func(path, text string) files {
		return files{"platform.yaml": platform, "site.yaml": misspelt(ingress), path: text}
	}
	runTreeCases(t, map[string]treeCase{
		"a comment has it":         {files: with("notes.yaml", "# The platform team makes amce."), want: unknown},
		"a reference in a comment": {files: with("notes.yaml", "# issuerRef:\n#   name: amce\n"), want: unknown + " Fail site.yaml:8"},
		"a manual has it":          {files: with("README.md", "Create the issuer `amce` by hand"), want: unknown},
		"a hidden file has it":     {files: with(".setup/ca.yaml", edit(issuer, "acme}", "amce}")), want: unknown},
		"a longer name":            {files: with("values.yaml", "name: amce-2"), want: unknown + " Fail site.yaml:8"},
		"a chart's values have it": {files: with("values.yaml", "issuers: [{name: amce}]"), want: unknown},
		"Terraform has it":         {files: with("main.tf", `name = "amce"`), want: unknown},
		"the only issuer is in a chart's values": {
			files: with("platform.yaml", "extraObjects:\n- |\n"+indented(issuer)), want: unknown + " Fail site.yaml:8",
		},
		"so is one with a variable": {files: with("values.yaml", "extraObjects:\n- |\n"+indented(edit(issuer, "acme}", "{{ .name }} }"))), want: unknown},
		"the only issuer is in a template for Terraform": {
			files: files{"site.yaml": misspelt(ingress), "ca.yaml.tpl": issuer}, want: unknown + " Fail site.yaml:8",
		},
		"an issuer with a variable":   {files: with("ca.yaml", edit(issuer, "acme}", "'ca-${ENV}'}")), want: unknown},
		"a template of an issuer":     {files: with("ca.yaml", edit(issuer, "acme}", "{{ .name }} }")), want: unknown},
		"no issuer of that kind":      {files: with("site.yaml", edit(misspelt(ingress), "cluster-issuer", "issuer")), want: unknown},
		"an issuer of the other kind": {files: with("ca.yaml", edit(issuer, "ClusterIssuer", "Issuer", "acme}", "amce}")), want: unknown},
	})
}

func TestHelmValues(t *testing.T) {
	const fails = ". Helm values IssuerNotFound Fail "
	with := func(path, text string) files { return files{"platform.yaml": platform, path: text} }
	chart := func(path, text string) files {
		return files{"platform.yaml": platform, "chart/Chart.yaml": "name: a", "chart/values.yaml": misspelt(values), path: text}
	}
	parameter := func(name string) string {
		return `path: chart, helm: {parameters: [{name: 'ingress.annotations.cert-manager\.io/cluster-issuer', value: ` + name + "}]}"
	}
	application := "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a}\nspec:\n source:\n  chart: a\n  helm:\n   values: |\n"
	runTreeCases(t, map[string]treeCase{
		"a right name":   {with("values.yaml", values), "", "in Helm values and other unrendered text, in values.yaml"},
		"a values file":  {files: with("values.yaml", misspelt(values)), want: fails + "values.yaml:3"},
		"a HelmRelease":  {files: with("a.yaml", helmRelease+indented(misspelt(values))), want: fails + "a.yaml:9"},
		"values as text": {files: with("a.yaml", application+indented(misspelt(values))), want: fails + "a.yaml:11"},
		"an issuerRef":   {files: with("values.yaml", "tls:\n  issuerRef: {kind: ClusterIssuer, name: amce}"), want: fails + "values.yaml:2"},
		"a template":     {files: with("a.yaml", edit(misspelt(ingress), "site", "{{ .name }}")), want: fails + "a.yaml:8"},
		"a template's second document": {
			files: with("a.yaml", "{{ .a }}\n"+edit(certificate, "issuerRef: {kind: ClusterIssuer, name: acme}}", "}\n issuerRef:\n  kind: ClusterIssuer\n  name: amce")),
			want:  fails + "a.yaml:9",
		},
		"a condition may leave it out": {with("a.yaml", "{{ if .a }}\n"+edit(ingress, "acme", "vault")+"{{ end }}"), "", "text, in a.yaml"},
		"a chart's own setting":        {with("values.yaml", "tls: {clusterIssuer: vault}"), "", "text, in values.yaml"},
		"a whole Certificate": {files: files{
			"a.yaml": edit(issuer, "ClusterIssuer", "Issuer"), "values.yaml": "extra: [{spec: {issuerRef: {name: amce}}}]",
		}, want: fails + "values.yaml:1"},
		"a parameter":                         {files: with("a.yaml", argo("a", parameter("amce"), "")), want: fails + "a.yaml:5"},
		"a default that a parameter replaces": {files: chart("a.yaml", argo("a", parameter("acme"), ""))},
		"values that Flux deploys in a ConfigMap": {files: files{
			"prod/all.yaml": platform + flux("apps", "apps", ""), "apps/shop/values.yaml": misspelt(values),
			"apps/shop/kustomization.yaml": "configMapGenerator: [{name: a, files: [values.yaml]}]",
		}, want: ". Helm values IssuerNotFound Fail apps/shop/values.yaml:3"},
		"what is disabled":           {files: with("values.yaml", misspelt(values)+"  enabled: false")},
		"an external one":            {files: with("values.yaml", "issuerRef: {group: a.test, kind: ClusterIssuer, name: amce}")},
		"a variable":                 {files: with("values.yaml", edit(values, "acme", "${ISSUER}"))},
		"a default that is replaced": {files: chart("chart/values-prod.yaml", values)},
		"a default that an environment may replace": {files: files{
			"a.yaml": platform, "charts/shop/values.yaml": edit(values, "acme", "unset"), "prod/shop/values.yaml": values,
		}},
		"values that only mention the chart": {files: chart("home/values.yaml", values+"links: [chart]"), want: fails + "chart/values.yaml:3"},
		"a chart's test":                     {files: chart("chart/ci/values.yaml", misspelt(values)), want: ""},
		"an overlay replaces it": {files: overlay(platform+helmRelease+indented(misspelt(values)), "patches: [{path: p.yaml}]", files{
			"prod/p.yaml": helmRelease + indented(values),
		})},
		"a kustomization's chart": {
			files: overlay(platform, "helmCharts:\n- valuesInline:\n"+indented(misspelt(values)), nil),
			want:  "prod Helm values IssuerNotFound Fail prod/kustomization.yaml:6",
		},
	})
}

func TestMistakenAnnotation(t *testing.T) {
	typo := func(text string) string { return edit(text, "cluster-issuer", "clusterissuer") }
	runTreeCases(t, map[string]treeCase{
		"on an Ingress":        {files: files{"a.yaml": typo(ingress)}, want: ". shop/site SecretNotIssued Warn a.yaml:8"},
		"on a Gateway":         {files: files{"a.yaml": typo(tenantGateway)}, want: ". shop/web SecretNotIssued Warn a.yaml:4"},
		"beside a Certificate": {files: files{"a.yaml": typo(tenantGateway) + platform + certificate}, want: ". shop/web Attachable"},
		"in Helm values":       {files: files{"a.yaml": platform, "values.yaml": typo(values)}, want: ". Helm values SecretNotIssued Warn values.yaml:3"},
	})
}

func TestTextLeadsWithWhatIsWrong(t *testing.T) {
	named := func(name string) string { return edit(certificate, "web", name, "web", name) }
	unsure := func(name string) string { return edit(named(name), "acme", "'${ISSUER}'") }
	inFolder(t, overlay(platform+named("a")+unsure("b")+unsure("c")+misspelt(ingress), "", files{
		"test/kustomization.yaml": "resources: [../base]",
	}))
	const want = `Fail     shop/site  IssuerNotFound in prod, test  base/all.yaml:39
         IssuerNotFound: no file defines ClusterIssuer "amce", only acme; correct the name, add the issuer, or name it in a comment if it comes from elsewhere
Unknown  shop/b and 3 more  Unrendered  base/all.yaml:23
         Unrendered: the verdict depends on ${ISSUER}, which is not filled in; render the manifests, and check the result

8 Certificates: 2 Fail, 4 Unknown, 2 Pass
`
	if got, failed := run(t, "", "-f", "."); filepath.ToSlash(got) != want || !failed {
		t.Errorf("failed is %t, and the output is\n%s", failed, got)
	}
}

func TestTextSumsUpWhatWasLeftOut(t *testing.T) {
	inFolder(t, files{"values.yaml": values, "kustomization.yaml": "resources: [github.com/a, github.com/b, github.com/c, github.com/d]"})
	const want = `No Certificates to evaluate: all the requests are in Helm values or other unrendered text.

Checked only the issuer's name for the requests in Helm values and other unrendered text, in values.yaml
Left out what is remote: github.com/a in kustomization.yaml, github.com/b in kustomization.yaml, github.com/c in kustomization.yaml and 1 more
`
	if got, _ := run(t, "", "-f", "."); got != want {
		t.Errorf("got\n%s", got)
	}
	if _, notes := checkTree(t, "-f", "."); !strings.Contains(notes, "github.com/d") {
		t.Errorf("JSON has only %s", notes)
	}
}

func TestTextGivesTheWorstNameFirst(t *testing.T) {
	files := platform + edit(certificate, `"shop.example.com"`, `"a.${DOMAIN}", "b.${DOMAIN}", gone.example.com`)
	for failOn, unknowns := range map[string]int{"fail": 1, "unknown": 2} {
		got, _ := run(t, files, "-f", "-", "--fail-on", failOn)
		if lines := strings.Split(got, "\n"); !strings.Contains(lines[1], "NoSuchName: ") || strings.Count(got, "Unrendered: ") != unknowns {
			t.Errorf("--fail-on %s gave\n%s", failOn, got)
		}
	}
}
