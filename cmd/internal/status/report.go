package status

import (
	"fmt"
	"slices"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/stored"
)

// A Report has the control plane first, and the other clusters by name.
type Report struct {
	Clusters []*Cluster `json:"clusters"`
}

// A State says whether certfence guards a cluster.
type State string

// The states.
const (
	Absent  State = "absent"
	Running State = "running"
	Down    State = "down"
	Unknown State = "unknown"
)

// A Cluster is what is known of certfence on one cluster.
type Cluster struct {
	Name  string      `json:"name"`
	Role  policy.Role `json:"role,omitempty"`
	State State       `json:"state"`
	// Published is nil if the leader publishes nothing. Where it is down, this is what it published last.
	*Published
	// Problems make the exit status 1, and Notes do not.
	Problems []string `json:"problems,omitempty"`
	Notes    []string `json:"notes,omitempty"`

	// err says why the cluster could not be read.
	err error
}

// Published is what a leader says of itself.
type Published struct {
	Version         string         `json:"version"`
	TopologyMode    policy.Mode    `json:"topologyMode"`
	PreflightMode   policy.Mode    `json:"preflightMode"`
	Paused          bool           `json:"paused"`
	PolicyHash      string         `json:"policyHash"`
	PolicySources   []string       `json:"policySources"`
	InvalidPolicies []string       `json:"invalidPolicies"`
	Held            int            `json:"held"`
	Rejected        int            `json:"rejected"`
	Contradicted    int            `json:"contradicted"`
	WatchesSecrets  bool           `json:"watchesSecrets"`
	Policy          *policy.Policy `json:"policy"`

	sources []stored.Source
}

func publishedFrom(s *stored.Status) *Published {
	p := &Published{
		Version: s.Version, TopologyMode: s.Policy.Topology.Mode, PreflightMode: s.Policy.Preflight.Mode,
		Paused: s.Policy.Paused, PolicyHash: s.PolicyHash, PolicySources: []string{}, InvalidPolicies: []string{},
		Held: s.Held, Rejected: s.Rejected, Contradicted: s.Contradicted, Policy: &s.Policy, sources: s.Sources,
		WatchesSecrets: s.WatchesSecrets,
	}
	for _, source := range s.Sources {
		p.PolicySources = append(p.PolicySources, source.Name)
		if source.Error != "" {
			p.InvalidPolicies = append(p.InvalidPolicies, source.Name)
		}
	}
	return p
}

func (p *Published) source(name string) (stored.Source, bool) {
	i := slices.IndexFunc(p.sources, func(s stored.Source) bool { return s.Name == name })
	if i < 0 {
		return stored.Source{}, false
	}
	return p.sources[i], true
}

func (c *Cluster) problemf(format string, args ...any) {
	c.Problems = append(c.Problems, fmt.Sprintf(format, args...))
}

func (c *Cluster) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}
