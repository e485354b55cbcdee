package check

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/finding"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// The parts of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules,omitempty"`
	}
	sarifRule struct {
		ID               finding.Reason `json:"id"`
		ShortDescription sarifText      `json:"shortDescription"`
		FullDescription  sarifText      `json:"fullDescription"`
		Help             sarifText      `json:"help"`
	}
	sarifInvocation struct {
		ExecutionSuccessful bool                `json:"executionSuccessful"`
		Notifications       []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID       finding.Reason    `json:"ruleId"`
		RuleIndex    int               `json:"ruleIndex"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations"`
		Fingerprints map[string]string `json:"partialFingerprints"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

var sarifLevels = map[finding.Verdict]string{finding.Fail: "error", finding.Warn: "warning", finding.Unknown: "note"}

// sarif has a result for each finding that needs attention. A Fail that does not fail the run is only a warning.
func (r report) sarif(failOn cli.FailOn) sarifLog {
	run := sarifRun{Invocations: []sarifInvocation{{ExecutionSuccessful: true}}, Results: []sarifResult{}}
	driver, invocation := &run.Tool.Driver, &run.Invocations[0]
	driver.Name, driver.Version = "certfence", cli.Version()
	for _, note := range r.Notes {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{"note", plainText(note)})
	}
	seen := map[string]bool{} // several roots may have a Certificate of one name
	for _, result := range r.Results {
		for _, problem := range result.problems() {
			level := sarifLevels[problem.Verdict]
			if problem.Verdict == finding.Fail && !failOn.Fails(problem.Verdict, problem.decision.Action) {
				level = sarifLevels[finding.Warn]
			}
			identity := fmt.Appendf(nil, "%s/%s %s %s", result.Namespace, result.Name, problem.Reason, problem.Name)
			if seen[string(identity)] {
				identity = fmt.Appendf(identity, " %s %s", result.Root, result.Source.File)
			}
			seen[string(identity)] = true
			run.Results = append(run.Results, sarifResult{
				RuleID: problem.Reason, RuleIndex: driver.ruleIndex(problem.Reason), Level: level,
				Message:      plainText(result.describe(problem)),
				Locations:    []sarifLocation{locate(r.locate(result, problem))},
				Fingerprints: map[string]string{"certfence/v1": fmt.Sprintf("%x", sha256.Sum256(identity))},
			})
		}
	}
	return sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}}
}

func (r result) describe(p problem) string {
	text := fmt.Sprintf("%s%s, in %s: %s", r.title(), r.where(), r.Root, p.Message)
	if r.Name != "" {
		text = "Certificate " + text
	}
	if p.Verdict == finding.Fail && p.decision.AllowedBecause != "" {
		text += ". Not acted on: " + p.decision.AllowedBecause
	}
	return text
}

func (d *sarifDriver) ruleIndex(reason finding.Reason) int {
	i := slices.IndexFunc(d.Rules, func(rule sarifRule) bool { return rule.ID == reason })
	if i >= 0 {
		return i
	}
	summary, _, _ := strings.Cut(reason.Meaning(), ". ")
	help := reason.Meaning()
	if advice := reason.Advice(); advice != "" {
		help += " To fix it, " + advice + "."
	}
	d.Rules = append(d.Rules, sarifRule{reason, sarifText{summary}, sarifText{reason.Meaning()}, sarifText{help}})
	return len(d.Rules) - 1
}

var escapeBrackets = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)

// plainText keeps a user's text from becoming a link, which SARIF writes as [text](target).
func plainText(text string) sarifText {
	text = cli.Clean(text)
	if strings.Contains(text, "](") {
		text = escapeBrackets.Replace(text)
	}
	return sarifText{text}
}

func locate(source manifest.Source) (location sarifLocation) {
	location.Physical.Artifact.URI, location.Physical.Region.StartLine = fileURI(source.File), source.Line
	return location
}

// fileURI is relative to the working directory where it can be, since code scanning matches paths in the repository.
func fileURI(path string) string {
	if path == manifest.Stdin {
		return "stdin"
	}
	dir, _ := os.Getwd() // without it, the path stays as it is
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
