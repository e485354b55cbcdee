//go:build real && linux

package real

import (
	"encoding/json"
	"errors"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// A result is what "certfence check" says of one Certificate.
type result struct {
	Namespace, Name     string
	Action              policy.Action
	Topology, Preflight finding.Finding
}

// worst returns the finding with the worse verdict.
func (r result) worst() finding.Finding {
	if r.Preflight.Verdict.WorseThan(r.Topology.Verdict) {
		return r.Preflight
	}
	return r.Topology
}

// check runs "certfence check" on the cluster as it will be once every set-up
// has asked for its certificate. It returns the objects that it was given.
func (s *site) check(trials []*trial) []unstructured.Unstructured {
	objects := s.dump("namespaces,secrets,gatewayclasses,gateways,httproutes,ingressclasses,ingresses," +
		"clusterissuers,issuers,certificates")
	for _, tr := range trials {
		objects = append(objects, s.manifest(tr.asker))
	}
	for i := range objects {
		tidy(&objects[i])
	}

	var report struct{ Results []result }
	s.command(&report, "check", "--role", "standalone", "-f", s.writeFile("before.json", s.encode(objects)))
	for _, tr := range trials {
		i := slices.IndexFunc(report.Results, func(r result) bool { return r.Namespace == tr.name && r.Name == subject })
		if i >= 0 {
			tr.checked = report.Results[i]
		}
	}
	return objects
}

// tidy removes key material, and what the API server adds.
func tidy(object *unstructured.Unstructured) {
	for _, field := range []string{"managedFields", "uid", "resourceVersion"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	if object.GetKind() == "Secret" {
		delete(object.Object, "data")
	}
}

// scan runs "certfence scan" on a dump, and returns its findings about each namespace's subject, the most pressing first.
func (s *site) scan() map[string][]finding.Finding {
	dump := s.encode(s.dump("namespaces,gateways,httproutes,ingressclasses,ingresses,pods," +
		"clusterissuers,issuers,certificates,certificaterequests,orders,challenges"))
	var report struct {
		Causes []struct {
			Verdict  finding.Verdict
			Reason   finding.Reason
			Findings []struct{ Namespace, Certificate, Message string }
		}
	}
	// scan gives a Challenge some minutes to succeed, which this test cannot wait for.
	s.command(&report, "scan", "-f", s.writeFile("logs/site.json", backdate(dump, 20*time.Minute)))

	findings := map[string][]finding.Finding{}
	for _, cause := range report.Causes {
		for _, f := range cause.Findings {
			if f.Certificate == subject || f.Certificate == "" {
				found := finding.Finding{Verdict: cause.Verdict, Reason: cause.Reason, Message: f.Message}
				findings[f.Namespace] = append(findings[f.Namespace], found)
			}
		}
	}
	return findings
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

func backdate(dump []byte, by time.Duration) []byte {
	return timestamp.ReplaceAllFunc(dump, func(text []byte) []byte {
		moment, err := time.Parse(time.RFC3339, string(text))
		if err != nil {
			return text
		}
		return moment.Add(-by).AppendFormat(nil, time.RFC3339)
	})
}

// command runs one of certfence's commands under the site's policy, and decodes its report.
func (s *site) command(report any, args ...string) {
	policyFile := s.writeFile("logs/policy.yaml", []byte(policyText()))
	output, err := s.lab.Run(s.t.Context(), "certfence", append(args, "-o", "json", "--policy", policyFile)...)
	// Status 1 says only that some verdict is Fail.
	if exit, ran := errors.AsType[*exec.ExitError](err); !ran || exit.ExitCode() != 1 {
		must(s.t, err)
	}
	s.writeFile("logs/"+args[0]+".json", []byte(output))
	must(s.t, json.Unmarshal([]byte(output), report))
}

func (s *site) dump(kinds string) []unstructured.Unstructured {
	output, err := s.Kubectl(s.t.Context(), "get", kinds, "-A", "-o", "json", "--show-managed-fields")
	must(s.t, err)
	var list unstructured.UnstructuredList
	must(s.t, list.UnmarshalJSON([]byte(output)))
	return list.Items
}

func (s *site) encode(objects []unstructured.Unstructured) []byte {
	list := unstructured.UnstructuredList{Items: objects}
	list.SetAPIVersion("v1")
	list.SetKind("List")
	encoded, err := list.MarshalJSON()
	must(s.t, err)
	return encoded
}

func (s *site) manifest(object client.Object) unstructured.Unstructured {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	must(s.t, err)
	delete(content, "status")
	kind, err := s.GroupVersionKindFor(object)
	must(s.t, err)
	manifest := unstructured.Unstructured{Object: content}
	manifest.SetGroupVersionKind(kind)
	return manifest
}
