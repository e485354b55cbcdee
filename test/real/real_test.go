//go:build real && linux

package real

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/certfence/certfence/policy/finding"
)

func TestVerdictsAgainstReality(t *testing.T) {
	setups := chooseSetups(t)
	start := time.Now()
	step := func(what string) { t.Logf("%3.0f s: %s", time.Since(start).Seconds(), what) }

	s := startSite(t, setups)
	step(fmt.Sprintf("the site is up; creating %d set-ups", len(setups)))
	trials := s.prepare(setups)
	cluster := s.check(trials)
	step("checked; letting them issue")
	s.try(trials)
	step("all have issued or are stuck")
	findings := s.scan()

	caseDir := sync.OnceValues(func() (string, error) { return os.MkdirTemp("", "certfence-cases-") })
	for _, tr := range trials {
		t.Run(tr.name, func(t *testing.T) {
			t.Logf("%3.0f s: %s; check: %s; scan: %s",
				tr.changed.Sub(start).Seconds(), tr.describe(), brief(tr.checked.worst()), brief(findings[tr.name]...))
			tr.compareVerdict(t)
			if t.Failed() {
				dir, err := caseDir()
				must(t, err)
				path, content := filepath.Join(dir, "real-"+tr.name+".txtar"), tr.caseFile(t, cluster)
				must(t, os.WriteFile(path, content, 0o600))
				t.Logf("saved as %s:\n%s", path, content)
			}
			tr.compareDiagnosis(t, findings[tr.name])
		})
	}
	if n := count(trials, func(tr *trial) bool { return tr.unchecked }); n > len(trials)/2 {
		t.Errorf("the webhooks admitted %d of %d set-ups unchecked, so this run proves little", n, len(trials))
	}
	t.Cleanup(func() { fmt.Print(tally(trials, findings)) })
}

func chooseSetups(t *testing.T) []*setup {
	pattern, err := regexp.Compile(*only)
	must(t, err)
	all := table()
	for i := range *cases {
		all = append(all, generate(*seed, i+1))
	}
	var chosen []*setup
	for _, s := range all {
		if pattern.MatchString(s.name) && (*certManager == "" || !s.needsCurrent) {
			chosen = append(chosen, s.withDefaults())
		}
	}
	if len(chosen) == 0 {
		t.Fatalf("no set-up matches %q", *only)
	}
	return chosen
}

// compareVerdict holds what "certfence check" and the webhooks said against what happened.
func (tr *trial) compareVerdict(t *testing.T) {
	worst := tr.checked.worst()
	switch {
	case tr.outcome() == "":
		t.Errorf("it neither issued nor got stuck; the webhooks said %q", tr.denial)
	case tr.want.outcome != "" && tr.outcome() != tr.want.outcome:
		t.Errorf("the table says %s, but it is %s", tr.want.outcome, tr.outcome())
	}
	if tr.checked.Name == "" {
		t.Error("check has no result for it")
	}

	if tr.falselyBlocked() {
		t.Errorf("false block: it issues, yet check says %s %s, and the webhooks %q", worst.Verdict, worst, tr.denial)
	}
	if tr.want.fail == "" {
		return
	}
	if worst.Verdict != finding.Fail || worst.Reason != tr.want.fail {
		t.Errorf("check says %s %s, want Fail %s", worst.Verdict, worst, tr.want.fail)
	}
	if tr.progress.order && !tr.unchecked && !strings.Contains(tr.denial, string(tr.want.fail)) {
		t.Errorf("the webhooks let its Order through, or gave another reason than %s: %q", tr.want.fail, tr.denial)
	}
}

func (tr *trial) falselyBlocked() bool {
	blocked := tr.checked.worst().Verdict == finding.Fail || tr.denial != ""
	return tr.progress.issued && blocked && tr.want.fail == ""
}

// compareDiagnosis holds what "certfence scan" says afterwards against what happened.
func (tr *trial) compareDiagnosis(t *testing.T, findings []finding.Finding) {
	if tr.progress.issued {
		failed := slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Verdict == finding.Fail })
		if failed && tr.want.fail == "" {
			t.Errorf("it has issued, yet scan says %v", findings)
		}
		return
	}
	want := tr.want.cause
	if want == "" {
		want = tr.want.fail
	}
	named := slices.ContainsFunc(findings, func(f finding.Finding) bool { return want == "" || f.Reason == want })
	if !named {
		t.Errorf("scan says %v, want a finding %s", findings, want)
	}
}

func (tr *trial) describe() string {
	text := tr.progress.stage()
	if !tr.progress.issued {
		text = "stuck with " + text
		if tr.progress.problem != "" {
			text += fmt.Sprintf(" (%s)", tr.progress.problem)
		}
	}
	if tr.denial != "" {
		text += ", after a denial"
	}
	if tr.unchecked {
		text += ", admitted unchecked"
	}
	return text
}

func brief(findings ...finding.Finding) string {
	var words []string
	for _, f := range findings {
		words = append(words, string(f.Verdict)+"/"+string(f.Reason))
	}
	if len(words) == 0 {
		return "nothing"
	}
	return strings.Join(slices.Compact(words), " ")
}
