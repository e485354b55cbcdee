package boulder

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

var (
	seed      = flag.Uint64("seed", 1, "the generators' seed")
	certfence = flag.String("certfence", "../../../bin/certfence", "the program under test")
)

const (
	directory     = "https://acme-v02.api.letsencrypt.org/directory"
	accountPrefix = "https://acme-v02.api.letsencrypt.org/acme/acct/"
	legacyPrefix  = "https://acme-v01.api.letsencrypt.org/acme/reg/"
	accountID     = 7

	http01, dns01 = "http-01", "dns-01"

	// issuer is named after its method.
	issuer = `---
{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: %s},
 spec: {acme: {server: %q, solvers: [%s]}}, status: {acme: {uri: "%s%d"}}}
`
	certificate = `---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {namespace: shop, name: c%[1]d},
 spec: {secretName: c%[1]d, dnsNames: [%q], issuerRef: {kind: ClusterIssuer, name: %s}}}
`
)

// A sample is a one-name order, with Boulder's answer.
type sample struct {
	name, method string
	// records are shown if certfence blocks it falsely.
	records  []string
	accepted bool
}

type verdict struct{ Verdict, Reason, Message string }

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(*seed, 0)) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// compare fails on a false block. So that it cannot pass on verdicts that say nothing,
// certfence must also pass most of what Boulder accepts, and object to most of what it refuses.
func compare(t *testing.T, resolver string, samples []sample) {
	t.Helper()
	verdicts := check(t, resolver, samples)
	var accepted, passed, refused, caught int
	for i, s := range samples {
		got := verdicts[fmt.Sprint("c", i)]
		switch {
		case s.accepted && got.Verdict == "Fail":
			t.Errorf("Boulder accepts %s by %s, but got %s: %s\n%s", s.name, s.method, got.Reason, got.Message, strings.Join(s.records, "\n"))
		case s.accepted && got.Verdict == "Pass":
			passed++
		case !s.accepted && (got.Verdict == "Fail" || got.Verdict == "Warn"):
			caught++
		}
		if s.accepted {
			accepted++
		} else {
			refused++
		}
	}
	t.Logf("Boulder accepts %d, of which %d get a Pass; it refuses %d, of which %d get a Fail or a Warn", accepted, passed, refused, caught)
	if passed <= accepted*3/4 || caught <= refused*3/4 {
		t.Error("the two agree too rarely")
	}
}

// check runs "certfence check", with every address at the edge. It returns the preflight's verdicts by Certificate.
func check(t *testing.T, resolver string, samples []sample) map[string]verdict {
	t.Helper()
	var manifests, stderr bytes.Buffer
	fmt.Fprintf(&manifests, issuer, http01, directory, "{http01: {ingress: {}}}", accountPrefix, accountID)
	fmt.Fprintf(&manifests, issuer, dns01, directory, "{dns01: {rfc2136: {nameserver: 192.0.2.53}}}", accountPrefix, accountID)
	for i, s := range samples {
		fmt.Fprintf(&manifests, certificate, i, s.name, s.method)
	}
	command := exec.CommandContext(t.Context(), *certfence, "check", "--role=control-plane", "-f-", "-ojson",
		"--resolver="+resolver, "--edge-address=0.0.0.0/0,::/0")
	command.Stdin, command.Stderr = &manifests, &stderr
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		t.Fatalf("%v: %s", err, &stderr)
	}
	var report struct {
		Results []struct {
			Name      string
			Preflight verdict
		}
	}
	if err := json.Unmarshal(output, &report); err != nil || len(report.Results) != len(samples) {
		t.Fatalf("got %d results for %d samples: %v", len(report.Results), len(samples), err)
	}
	verdicts := map[string]verdict{}
	for _, result := range report.Results {
		verdicts[result.Name] = result.Preflight
	}
	return verdicts
}
