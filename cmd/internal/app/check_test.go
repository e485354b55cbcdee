package app_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/cmd/internal/app"
	"github.com/certfence/certfence/test/lab"
)

func TestCheckFindsItsPolicy(t *testing.T) {
	const hold, exempt = "topology: {action: hold}", "exemptions: [{namespaces: [shop]}]"
	w := newWorld()
	manifests := writeDump(t, "cluster.json", []client.Object{w.issuer, w.gateway})
	configMaps := func(objects ...client.Object) string { return writeDump(t, "policy.json", objects) }
	for name, tt := range map[string]struct {
		args []string
		want string
	}{
		"the defaults":          {nil, "enforce would reject"},
		"a bare policy":         {[]string{"--policy", writeFile(t, "policy.yaml", "\ufeff"+hold+"\r\n")}, "enforce would hold"},
		"the defaults, written": {[]string{"--policy", writeFile(t, "policy.yaml", "{}")}, "enforce would reject"},
		"among the manifests":   {[]string{"-f", configMaps(lab.PolicyConfigMap("a", hold))}, "enforce would hold"},
		"ConfigMaps merge in name order": {
			[]string{"--policy", configMaps(lab.PolicyConfigMap("99", hold), lab.PolicyConfigMap("00", "topology: {action: reject}"))}, "enforce would hold",
		},
		"several files": {
			[]string{"--policy", writeFile(t, "a.yaml", exempt), "--policy", configMaps(lab.PolicyConfigMap("a", hold))}, "Not acted on: an exemption covers it",
		},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, stderr, status := certfence(t, append([]string{"check", "--role", "member", "-f", manifests}, tt.args...)...)
			mentions(t, stdout+stderr, tt.want, "shop/"+secret, "GatewayNotFound: ", "1 Certificate: 1 Fail")
			if status != 1 {
				t.Errorf("exit status %d", status)
			}
		})
	}
}

func TestUnusableInput(t *testing.T) {
	w := newWorld()
	hub, east := writeDump(t, "hub.json", w.controlPlane), writeDump(t, "east.json", w.east)
	check := "check --role member -f " + east
	misnamed := lab.PolicyConfigMap("a", "")
	misnamed.Data = map[string]string{"policy.yml": "topology: {action: hold}"}
	misnamedKey := writeDump(t, "misnamed.json", []client.Object{misnamed})
	for line, want := range map[string]string{
		check + " --policy " + writeFile(t, "empty.yaml", "# nothing\n"): "empty.yaml: it is empty; for the default policy, write {} in it",
		"check --role hub -f " + east:                                    `--role: unknown role "hub"`,
		"check --role standalone --from-control-plane -f " + east:        "it needs --role member",
		check + " --kubeconfig config":                                   "--kubeconfig needs --context",
		check + " --exclude [a":                                          `--exclude: "[a" is not a valid pattern`,
		check + " --fail-on never":                                       "use one of action, fail, warn, unknown",
		check + " --max-document-mib 0":                                  "give a whole number of MiB",
		"scan --max-document-mib 1 -f " + writeFile(t, "large.yaml", strings.Repeat("#", 2<<20)): "the limit of 1 MiB for one YAML document",
		"check --role member":              "name the manifests with -f",
		"check --role member -f -":         "no Kubernetes objects in standard input",
		check + " -f absent.yaml":          "absent.yaml: no such file",
		check + " -o html":                 "use one of text, json, yaml",
		check + " --resolver 127.0.0.1":    "must be host:port",
		check + " --edge-address 192.0.2":  "preflight.edge.addresses[0]",
		check + " --policy " + east:        "east.json: it holds neither a policy nor a ConfigMap",
		check + " --policy " + misnamedKey: `has the keys ["policy.yml"]`,
		check + " -f " + misnamedKey:       `has the keys ["policy.yml"]`,
		check + " --policy " + writeFile(t, "p.yaml", "topology: {mode: on}"): "p.yaml: topology.mode",
		"scan --kubeconfig " + writeFile(t, "config", ""):                     "there is no kubeconfig",
		"scan -f " + east + " -f " + east:                                     `two dumps would be called "east"`,
		"scan -f " + hub + " -f b=" + hub:                                     "both hub and b are Karmada control planes",
		"explain a/b/c -f " + hub:                                             `"a/b/c"`,
		"explain a.example.com --cluster-issuer x -f " + hub:                  `hub has no ClusterIssuer "x"`,
		"fix -f " + east:        "fix needs the Karmada control plane",
		"fix --apply -f " + hub: "--apply needs live clusters",
	} {
		stdout, stderr, status := certfence(t, strings.Fields(line)...)
		if status != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d with %q, want 2 with %q", line, status, stdout+stderr, want)
		}
	}
}

func TestAsKubectlPlugin(t *testing.T) {
	var help strings.Builder
	app.Run(t.Context(), []string{"/usr/bin/kubectl-certfence", "scan", "--help"}, nil, &help, &help)
	app.Run(t.Context(), []string{"/usr/bin/kubectl_complete-certfence", "check", "--role", ""}, nil, &help, &help)
	mentions(t, help.String(), "kubectl certfence scan [flags]", "member\ncontrol-plane\nstandalone\n")
}

// BenchmarkCheck is to cost the same for each Certificate at either size. Each has a Gateway, and a name to look up.
func BenchmarkCheck(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w := newWorld()
			objects := []client.Object{w.issuer, w.public, w.edgePolicy}
			var manifests, zone strings.Builder
			for _, name := range lab.Hostnames("shop%d.example.com", count) {
				gateway := lab.TenantGateway(namespace, lab.NameFor(name), w.issuer, name)
				objects = append(objects, gateway, controlledBy(gateway, lab.Certificate(namespace, w.issuer, name)))
				zone.WriteString(name + ". A " + lab.EdgeAddress + "\n")
			}
			for _, object := range objects {
				object.GetObjectKind().SetGroupVersionKind(kindOf(object))
				text, err := yaml.Marshal(object)
				must(b, err)
				manifests.WriteString("---\n" + string(text))
			}
			args := []string{"certfence", "check", "--role", "standalone", "-f", "-", "--resolver", serveZone(b, zone.String()).Addr()}
			b.ReportAllocs()
			for b.Loop() {
				var report strings.Builder
				status := app.Run(b.Context(), args, strings.NewReader(manifests.String()), &report, b.Output())
				if passed := fmt.Sprint(": ", count, " Pass"); status != 0 || !strings.Contains(report.String(), passed) {
					b.Fatalf("exit status %d, with\n%s", status, &report)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/cert")
		})
	}
}
