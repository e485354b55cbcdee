package app_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"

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
