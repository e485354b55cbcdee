package app_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/lab"
)

// standInKarmada has more Certificates than fit in a page, and members that fail in
// ways that are hard to ask of real ones. It returns the path of its kubeconfig.
func standInKarmada(t *testing.T, certificates int) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		through := func(member string) bool { return strings.Contains(r.URL.Path, "/clusters/"+member+"/proxy/") }
		var answer any = struct{}{}
		switch resource := path.Base(r.URL.Path); {
		case r.Method != http.MethodGet, resource == "secrets":
			t.Errorf("scan sent %s %s", r.Method, r.URL)
		case resource == "works" && !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadataList"):
			t.Error("scan asked for the Works' manifests")
		case through("silent"):
			<-r.Context().Done()
		case through("unjoined"), through("bare") && strings.Contains(r.URL.Path, "/proxy/apis/"):
			w.WriteHeader(http.StatusNotFound)
		case through("leaving") && (resource != "namespaces" || r.FormValue("limit") == "1"): // its first list still works
			w.WriteHeader(http.StatusNotFound)
		case through("guarded") && resource == "gateways", resource == "clusteroverridepolicies":
			w.WriteHeader(http.StatusForbidden)
		case resource == "clusters":
			var list clusterv1alpha1.ClusterList
			for _, name := range []string{"bare", "guarded", "leaving", "silent", "unjoined"} {
				list.Items = append(list.Items, clusterv1alpha1.Cluster{ObjectMeta: lab.Meta("", name)})
			}
			answer = list
		case resource == "certificates":
			answer = pageOfCertificates(r, certificates)
		}
		_ = json.NewEncoder(w).Encode(answer) // the client may have gone
	}))
	return kubeconfigFor(t, server)
}

func kubeconfigFor(t *testing.T, server *httptest.Server) string {
	t.Helper()
	t.Cleanup(server.Close)
	return writeFile(t, "kubeconfig", fmt.Sprintf(
		"{current-context: hub, contexts: [{name: hub, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}], kind: Config, apiVersion: v1}", server.URL))
}

func pageOfCertificates(r *http.Request, total int) (page cmapi.CertificateList) {
	from, _ := strconv.Atoi(r.FormValue("continue"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	for i := from; i < min(from+limit, total); i++ {
		page.Items = append(page.Items, *ready(&cmapi.Certificate{ObjectMeta: lab.Meta(namespace, strconv.Itoa(i))}))
	}
	if limit > 0 && from+limit < total {
		page.Continue = strconv.Itoa(from + limit)
	}
	return page
}

func TestScanGoesOnPastMembersItCannotRead(t *testing.T) {
	stdout, stderr, status := certfence(t, "scan", "-o", "json", "--kubeconfig", standInKarmada(t, 1200),
		"--request-timeout", "3s", "--resolver", serveZone(t, "").Addr())
	var report struct {
		Clusters []struct {
			Name, Unknown string
			Ready         int
		}
	}
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || status != 1 {
		t.Fatalf("status %d, %v: %s", status, err, stderr)
	}
	got := map[string]string{}
	for _, c := range report.Clusters {
		if got[c.Name] = strconv.Itoa(c.Ready); c.Unknown != "" {
			got[c.Name] = "unknown"
		}
	}
	want := map[string]string{"hub": "1200", "bare": "0", "guarded": "unknown", "leaving": "unknown", "silent": "unknown", "unjoined": "unknown"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFixGoesOnWithoutSeeingOverridesAndMembers(t *testing.T) {
	stdout, stderr, status := certfence(t, "fix", "--apply", "--kubeconfig", standInKarmada(t, 0), "--member", "bare,leaving,unjoined")
	if status != 1 || strings.Count(stdout, "Unreadable") != 2 {
		t.Errorf("status %d:\n%s%s", status, stdout, stderr)
	}
	mentions(t, stdout, "Not all is done.", "Existing overrides were not checked: ")
}

// standInCluster serves the objects, unless fault answers first. It returns the flags that choose it.
func standInCluster(t *testing.T, objects []client.Object, fault func(http.ResponseWriter, *http.Request) bool) []string {
	t.Helper()
	byPath := map[string][]client.Object{}
	for _, object := range objects {
		object.GetObjectKind().SetGroupVersionKind(kindOf(object))
		resource := cluster.KeyOf(object).Kind.Resource().Resource
		byPath[resource], byPath[resource+"/"+object.GetName()] = append(byPath[resource], object), []client.Object{object}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		name := path.Base(r.URL.Path)
		var answer any = map[string]any{"items": byPath[name]}
		switch secret := byPath["secrets/"+name]; {
		case fault(w, r):
			return
		case strings.Contains(r.URL.Path, "karmada"):
			w.WriteHeader(http.StatusNotFound)
		case secret != nil:
			answer = secret[0]
		case strings.Contains(r.URL.Path, "/secrets/"):
			refuse(w, apierrors.NewNotFound(corev1.Resource("secrets"), name))
			return
		}
		_ = json.NewEncoder(w).Encode(answer) // the client may have gone
	}))
	return []string{"--kubeconfig", kubeconfigFor(t, server), "--request-timeout", "2s", "--resolver", serveZone(t, "").Addr()}
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

func TestAListOutlastsASlowPageAndAnExpiredToken(t *testing.T) {
	t.Parallel()
	var laterPages atomic.Int64
	flags := standInCluster(t, nil, func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case path.Base(r.URL.Path) != "certificates":
			return false
		case r.FormValue("continue") != "" && laterPages.Add(1) == 1:
			<-r.Context().Done()
		case r.FormValue("continue") != "" && laterPages.Load() == 2:
			refuse(w, apierrors.NewResourceExpired("the continue token is too old"))
		default:
			_ = json.NewEncoder(w).Encode(pageOfCertificates(r, 700))
		}
		return true
	})
	stdout, stderr, _ := certfence(t, append([]string{"scan", "-o", "json"}, flags...)...)
	mentions(t, stdout+stderr, `"certificates": 700`)
	if strings.Contains(stdout, "notLookedAt") {
		t.Error("something was not looked at")
	}
}

// servedSecrets returns Gateways of one listener each, and the Secrets of all but the first ten.
func servedSecrets(count int) (objects []client.Object) {
	for i, name := range lab.Hostnames("shop%d.example.com", count) {
		objects = append(objects, lab.Gateway(namespace, lab.NameFor(name), lab.HTTPSListener(name)))
		if i >= 10 {
			objects = append(objects, lab.SecretFor(namespace, name))
		}
	}
	return objects
}

func TestAnEmptyCertificateIsAFaultOnALiveCluster(t *testing.T) {
	t.Parallel()
	const name = "shop.example.com"
	empty := lab.SecretFor(namespace, name)
	empty.Data = map[string][]byte{"tls.crt": {}}
	flags := standInCluster(t, []client.Object{lab.Gateway(namespace, "web", lab.HTTPSListener(name)), empty},
		func(http.ResponseWriter, *http.Request) bool { return false })
	stdout, stderr, status := certfence(t, append([]string{"scan"}, flags...)...)
	if mentions(t, stdout+stderr, "InvalidCertificate"); status != 1 {
		t.Errorf("status %d", status)
	}
}

func TestOneSlowSecretHidesNoOther(t *testing.T) {
	t.Parallel()
	flags := standInCluster(t, servedSecrets(3000), func(_ http.ResponseWriter, r *http.Request) bool {
		slow := path.Base(r.URL.Path) == "shop11-example-com"
		if slow {
			<-r.Context().Done()
		}
		return slow
	})
	folder := filepath.Join(t.TempDir(), "dump")
	stdout, stderr, status := certfence(t, append([]string{"dump", folder}, flags...)...)
	if mentions(t, stdout+stderr, "Not in it: Secret shop/shop11-example-com on hub (the read failed)"); status != 1 {
		t.Errorf("dump: status %d", status)
	}
	for _, source := range [][]string{flags, {"-f", folder}} {
		stdout, stderr, status := certfence(t, append([]string{"scan", "-o", "json", "--fail-on", "unknown"}, source...)...)
		if missing := strings.Count(stdout, `"kind": "Gateway"`); missing != 10 || status != 1 {
			t.Errorf("%v: status %d, and %d listeners without a Secret: %s", source, status, missing, stderr)
		}
		mentions(t, stdout, "Secret shop/shop11-example-com on hub (the read failed)")
	}
}

// A later release, or another policy, may ask a dump for a Secret that it never read.
func TestASecretThatADumpDidNotAskForIsNotMissing(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "dump")
	flags := standInCluster(t, nil, func(http.ResponseWriter, *http.Request) bool { return false })
	if _, stderr, status := certfence(t, append([]string{"dump", folder}, flags...)...); status != 0 {
		t.Fatal(stderr)
	}
	must(t, os.Rename(writeDump(t, "hub.yaml", servedSecrets(1)), filepath.Join(folder, "clusters", "hub.yaml")))
	stdout, stderr, status := certfence(t, "scan", "-o", "json", "--fail-on", "warn", "-f", folder)
	if mentions(t, stdout+stderr, "Secret shop/shop1-example-com on hub (not in the dump)"); status != 0 {
		t.Errorf("status %d:\n%s", status, stdout)
	}
}
