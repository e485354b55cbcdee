package stored_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
)

func name(name string, reason finding.Reason, message string) finding.NameFinding {
	return finding.NameFinding{Name: name, Finding: reason.Because("%s", message)}
}

func of(names ...finding.NameFinding) stored.Preflight {
	return stored.PreflightOf(finding.Worst(names), "")
}

// These are the annotations as released, which programs read.
func TestFormat(t *testing.T) {
	for got, want := range map[stored.Preflight]stored.Preflight{
		of(name("a.example.com", finding.AtEdge, "fine"), name("b.example.com", finding.NoSuchName, "add it")): {
			Verdict: "Fail", Reason: "NoSuchName",
			Detail: `{"names":[{"name":"b.example.com","verdict":"Fail","reason":"NoSuchName","message":"add it"},{"name":"a.example.com","verdict":"Pass","reason":"AtEdge"}]}`,
		},
		stored.PreflightOf(finding.Whole(finding.NotACME.Because("nothing to check")), ""): {
			Verdict: "NotApplicable", Reason: "NotACME", Detail: `{"message":"nothing to check","names":[]}`,
		},
	} {
		if got != want {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestARemedyIsGivenAndKeptCurrent(t *testing.T) {
	missing := name("a.example.com", finding.NoSuchName, "add it")
	before := of(missing)
	missing.Remedy = finding.Remedy{Type: "CNAME", Name: "a.example.com", Value: "edge.example.net"}
	after := of(missing)
	const want = `{"names":[{"name":"a.example.com","verdict":"Fail","reason":"NoSuchName","message":"add it",` +
		`"remedy":{"type":"CNAME","name":"a.example.com","value":"edge.example.net"}}]}`
	if after.Detail != want {
		t.Errorf("got  %s\nwant %s", after.Detail, want)
	}
	if !before.SameVerdicts(after) || before.SameButForMessages(after) {
		t.Error("want another remedy to be a change, but not of the verdict")
	}
}

func TestDetailIsBoundedAndKeepsTheWorst(t *testing.T) {
	var names []finding.NameFinding
	for i := range 999 {
		names = append(names, name(fmt.Sprintf("%d.example.com", i), finding.LookupFailed, strings.Repeat("<", 100)))
	}
	detail := of(append(names, name("last.example.com", finding.NoSuchName, "add it"))...).Detail
	var decoded struct {
		Names   []finding.NameFinding
		Omitted int
	}
	if err := json.Unmarshal([]byte(detail), &decoded); err != nil {
		t.Fatal(err)
	}
	if len(detail) > 4200 || decoded.Names[0].Name != "last.example.com" || len(decoded.Names)+decoded.Omitted != 1000 {
		t.Errorf("%d bytes: %.200s", len(detail), detail)
	}
}

func TestSameVerdicts(t *testing.T) {
	elsewhere := name("a.example.com", finding.PointsElsewhere, "198.51.100.1")
	before := of(elsewhere, name("b.example.com", finding.AtEdge, ""))
	for what, test := range map[string]struct {
		after stored.Preflight
		same  bool
	}{
		"an address rotated":   {of(name("a.example.com", finding.PointsElsewhere, "198.51.100.2"), name("b.example.com", finding.AtEdge, "")), true},
		"another name changed": {of(elsewhere, name("b.example.com", finding.BehindProxy, "")), false},
		"a name went":          {of(elsewhere), false},
		"not JSON":             {stored.Preflight{Verdict: before.Verdict, Reason: before.Reason, Detail: "forged"}, false},
		"none":                 {stored.Preflight{}, false},
	} {
		if before.SameVerdicts(test.after) != test.same {
			t.Errorf("%s: want %t", what, test.same)
		}
	}
}
