package app_test

import (
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/certfence/certfence/test/casefile"
	"github.com/certfence/certfence/test/lab"
)

// TestADumpRepeatsEachCase also fails if a rule reads a field that a dump leaves out.
func TestADumpRepeatsEachCase(t *testing.T) {
	casefile.Each(t, "../../../test/cases", func(t *testing.T, c casefile.Case) {
		args := slices.Concat(c.Command(), c.Flags()[2:])
		sources := slices.Index(args, "-f")
		if args[0] == "check" || strings.Contains(c.Sections["want"], "exit=2") {
			return
		}
		folder := filepath.Join(t.TempDir(), "dump")
		if _, stderr, status := certfence(t, slices.Concat([]string{"dump", folder}, fleetFlags(args[sources:]))...); status != 0 {
			t.Fatalf("status %d: %s", status, stderr)
		}
		if !slices.Contains(args, "--at") {
			args = append(args, "--at", timeOf(t, folder))
		}
		answers, err := os.ReadFile(filepath.Join(folder, "dns.json"))
		if must(t, err); args[0] == "explain" && !strings.Contains(string(answers), args[1]) {
			return // a dump knows nothing of a name that no object has
		}
		want, _, wantStatus := certfence(t, append(args, "-o", "json")...)
		own := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return slices.Contains(fleetFlags(args), arg) })
		got, stderr, status := certfence(t, append(own, "-o", "json", "-f", folder)...)
		if diff := cmp.Diff(want, got); diff != "" || status != wantStatus {
			t.Errorf("status %d, want %d; %s(-files +dump):\n%s", status, wantStatus, stderr, diff)
		}
	})
}

// fleetFlags picks out the flags that a dump records, with their values.
func fleetFlags(args []string) (flags []string) {
	for i, arg := range args {
		if slices.Contains([]string{"-f", "-n", "--at", "--policy", "--resolver", "--edge-address", "--edge-hostname"}, arg) {
			flags = append(flags, args[i:i+2]...)
		}
	}
	return flags
}

func timeOf(t *testing.T, folder string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(folder, "certfence-dump.json"))
	must(t, err)
	var index struct{ Time string }
	must(t, json.Unmarshal(text, &index))
	return index.Time
}

func TestNoKeyOrCredentialLeaves(t *testing.T) {
	// Each planted value has the word PLANTED, as it is or in base64.
	const marker = "PLANTED"
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	key := "-----BEGIN PRIVATE KEY-----\n" + marker + "keyAAAAAA\n-----END PRIVATE KEY-----\n"
	fill := strings.NewReplacer(
		"$KEY64", encode(key), "$MISLABELLED64", encode(strings.ReplaceAll(key, "PRIVATE KEY", "CERTIFICATE")),
		"$PLAIN64", encode(marker+"-password"), "$KEY", strings.ReplaceAll(key, "\n", `\n`))
	flags := []string{"--resolver", serveZone(t, atEdge+"\n_acme-challenge.dns.example.com. TXT PLANTED-dns01-key").Addr()}
	for _, name := range []string{"control-plane", member} {
		text, err := os.ReadFile(filepath.Join("testdata", "planted", name+".yaml"))
		must(t, err)
		flags = append(flags, "-f", writeFile(t, name+".yaml", fill.Replace(string(text))))
	}
	folder := filepath.Join(t.TempDir(), "dump")
	outputs := map[string]string{}
	for _, command := range []string{
		"dump " + folder, "scan --all", "scan -o json", "scan -o yaml", "scan -o html", "fix", "fix -o json", "list -o wide", "list -o json",
		"explain " + hostname, "explain -o json " + hostname, "explain dns.example.com", "explain shop/vault",
	} {
		stdout, stderr, status := certfence(t, append(strings.Fields(command), flags...)...)
		if outputs[command] = stdout + stderr; status == 2 {
			t.Fatalf("%s: %s", command, stderr)
		}
	}
	stdout, stderr, _ := certfence(t, append([]string{"check", "-o", "json"}, flags...)...)
	outputs["check"] = stdout + stderr
	must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text, readErr := os.ReadFile(path)
			outputs[entry.Name()], err = string(text), readErr
		}
		return err
	}))

	for source, text := range outputs {
		for _, word := range regexp.MustCompile(`[A-Za-z0-9+/]{12,}={0,2}`).FindAllString(text, -1) {
			decoded, _ := base64.StdEncoding.DecodeString(word)
			text += "\n" + string(decoded)
		}
		for line := range strings.Lines(text) {
			if strings.Contains(line, marker) {
				t.Errorf("%s has %.300q", source, line)
			}
		}
	}
	// The test proves nothing unless the objects got that far.
	mentions(t, outputs["scan --all"], "vault.example.com", "dns.example.com")
	mentions(t, outputs["east.yaml"], "kind: Secret", "kind: Pod", "kind: Deployment", "kind: ConfigMap", "--max-concurrent-challenges=10")
	mentions(t, outputs["control-plane.yaml"], "kind: Work", "kind: OverridePolicy", "kind: Cluster")
	mentions(t, outputs["dns.json"], `"txt":["redacted-`)
}

// Every later release must read this dump as it is.
func TestADumpOfVersionOneIsRead(t *testing.T) {
	stdout, stderr, status := certfence(t, "scan", "-f", "testdata/dump-v1")
	if status != 1 {
		t.Errorf("status %d: %s", status, stderr)
	}
	mentions(t, stdout, "PointsElsewhere", lab.ElsewhereAddress, "west", "connection refused", "forbidden")
}

func TestMistakesWithDumps(t *testing.T) {
	folderWith := func(name, text string) string { return filepath.Dir(writeFile(t, name, text)) }
	const whole = "testdata/dump-v1"
	fresh := filepath.Join(t.TempDir(), "new")
	for want, args := range map[string][]string{
		"is not empty; name a new folder":   {"dump", folderWith("notes.txt", "mine"), "-f", whole},
		"missing.yaml: no such file":        {"dump", fresh, "-f", "missing.yaml"},
		"is a dump of a whole fleet":        {"scan", "-f", whole, "-f", "east.yaml"},
		"was dumped with -n shop":           {"scan", "-f", whole, "-n", "other"},
		"version 2, and this release reads": {"scan", "-f", folderWith("certfence-dump.json", `{"version": 2, "clusters": {}}`)},
		"was not finished":                  {"scan", "-f", folderWith("certfence-dump.json", `{"version": 1}`)},
		"--at needs -f":                     {"scan", "--at", "2026-01-01", "--kubeconfig", "missing"},
	} {
		if _, stderr, status := certfence(t, args...); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%v: status %d and %q, want 2 and %q", args, status, stderr, want)
		}
	}
	if _, err := os.Stat(fresh); err == nil {
		t.Error("a dump that failed left its folder")
	}
}

func TestFlagsOverrideTheDNSOfEachCA(t *testing.T) {
	const directory = "https://acme-v02.api.letsencrypt.org/directory"
	policy := writeFile(t, "policy.yaml", `preflight: {authorities: [{directory: "`+directory+`", resolvers: ["`+
		serveZone(t, "").Addr()+`"], edge: {addresses: [`+lab.ElsewhereAddress+`]}}]}`)
	stdout, stderr, _ := certfence(t, "check", "-o", "json", "--policy", policy, "-f", writeDump(t, "cluster", newWorld().controlPlane),
		"--resolver", serveZone(t, atEdge).Addr(), "--edge-address", lab.EdgeAddress, "--role", "control-plane")
	mentions(t, stdout+stderr, `"AtEdge"`)
}
