package resolver

import (
	"context"
	"slices"

	"github.com/miekg/dns"

	"github.com/certfence/certfence/policy/preflight"
)

// diagnose looks into a SERVFAIL for the end of a walk. It returns a better reply,
// or else what went wrong. Broken signatures block a certificate, so every other
// cause is ruled out first.
func (s server) diagnose(ctx context.Context, query, refusal *dns.Msg) (*dns.Msg, resolution) {
	codes := extendedErrors(refusal)
	blamed := slices.ContainsFunc(codes, blamesDNSSEC)
	if len(codes) > 0 && !blamed {
		return nil, failure(problemServfail)
	}
	name, qtype := query.Question[0].Name, query.Question[0].Qtype
	unchecked := s.askUnchecked(ctx, name, qtype)
	if unchecked == nil {
		return nil, failure(problemServfail)
	}
	// The first failure may have been a passing one.
	again, problem := s.exchange(ctx, newQuery(name, qtype))
	if problem != "" {
		return nil, failure(problemServfail)
	}
	if again.Rcode != dns.RcodeServerFailure {
		return again, resolution{}
	}
	// A resolver with a wrong clock or trust anchor finds every signature bad.
	root, problem := s.exchange(ctx, newQuery(".", dns.TypeSOA))
	switch {
	case problem != "":
		return nil, failure(problemServfail)
	case root.Rcode == dns.RcodeServerFailure:
		return nil, failure(problemValidation)
	case blamed || s.findsBadSignatures(ctx, name, unchecked):
		return nil, resolution{Answer: preflight.Answer{Status: preflight.Bogus}}
	default:
		return nil, failure(problemServfail)
	}
}

// askUnchecked asks for records and their signatures with validation off. It returns nil if that fails too.
func (s server) askUnchecked(ctx context.Context, name string, qtype uint16) *dns.Msg {
	query := newQuery(name, qtype)
	query.CheckingDisabled = true
	query.IsEdns0().SetDo()
	reply, problem := s.exchange(ctx, query)
	if problem != "" || !conclusive(reply) || !reply.RecursionAvailable {
		return nil
	}
	return reply
}

// findLoop follows a name's aliases one at a time. Resolvers answer a loop with
// a bare SERVFAIL, but they still answer each question of type CNAME.
func (s server) findLoop(ctx context.Context, name string) (loop resolution, found bool) {
	walk := newChain(preflight.Question{Name: name})
	for len(walk.found.Aliases) <= maxAliases {
		before := len(walk.found.Aliases)
		reply, problem := s.exchange(ctx, newQuery(walk.end(), dns.TypeCNAME))
		if problem != "" || !conclusive(reply) || slices.ContainsFunc(extendedErrors(reply), admitsTampering) {
			break
		}
		looped := walk.followAliases(reply.Answer)
		if looped {
			return walk.finish(preflight.Looped), true
		}
		if len(walk.found.Aliases) == before {
			break
		}
	}
	return resolution{}, false
}
