package scan

import (
	"time"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
)

// conclude makes the report from the examined clusters, which are in the fleet's order.
func conclude(f *fleet.Fleet, clusters []*examined, now time.Time) *report {
	var evidence []diagnosis.EdgeEvidence
	total := 0
	for _, c := range clusters {
		if c != nil {
			evidence = append(evidence, c.edge)
			total += len(c.certificates)
		}
	}
	edge := diagnosis.InferEdge(evidence)

	r := &report{Time: now.UTC().Truncate(time.Second), Certificates: make([]certificate, 0, total)}
	var findings []*entry
	var underway []string
	for i, c := range f.Clusters {
		if c.Err != nil {
			r.Clusters = append(r.Clusters, summary{Name: c.Name, Role: c.Role, Unknown: c.Err.Error()})
			continue
		}
		e := clusters[i]
		for _, s := range e.suspects {
			e.settle(s, edge, now)
		}
		underway = append(underway, e.underway...)
		findings = append(findings, e.findings...)
		r.Clusters = append(r.Clusters, summary{Name: c.Name, Role: c.Role, Counts: e.counts})
		r.Certificates = append(r.Certificates, e.certificates...)
		e.suspects, e.certificates = nil, nil
	}
	r.Causes = group(append(findings, duplicateNames(clusters)...))
	if len(underway) > 0 {
		r.Notes = []string{"Not Ready yet, but only just requested: " + cli.Abridge(underway, 5) + "."}
	}
	r.Notes = append(r.Notes, diagnosis.Notes(f, edge)...)
	return r
}

// settle records a suspect's findings.
func (e *examined) settle(s suspect, edge diagnosis.Edge, now time.Time) {
	found := s.findings(edge, now)
	if c := s.certificate; len(found) == 0 && c != nil && c.problem == notReady {
		e.underway = append(e.underway, c.Namespace+"/"+c.Name+" on "+c.Cluster)
	}
	e.counts.addStuck(found)
	e.findings = append(e.findings, found...)
}

// findings gives one for each stuck Challenge, or else one for the Certificate, or none.
func (s suspect) findings(edge diagnosis.Edge, now time.Time) (findings []*entry) {
	for _, c := range s.challenges {
		if causes := c.diagnosis.Faults(edge); len(causes) > 0 {
			findings = append(findings, c.because(causes, now))
		}
	}
	if c := s.certificate; c != nil && len(findings) == 0 {
		if causes := c.diagnosis.Faults(edge); len(causes) > 0 {
			findings = append(findings, c.because(causes, now))
		}
	}
	return findings
}
