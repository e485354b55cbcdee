package resolver

import (
	"context"
	"slices"
	"time"

	"github.com/miekg/dns"

	"github.com/certfence/certfence/policy/preflight"
)

// A server is a recursive resolver.
type server struct {
	address string
	timeout time.Duration // for each exchange
}

// resolve answers a question, with as many queries as that takes.
func (s server) resolve(ctx context.Context, question preflight.Question) resolution {
	walk := newChain(question)
	for {
		query := newQuery(walk.end(), dns.StringToType[string(question.Type)])
		reply, problem := s.exchange(ctx, query)
		if problem != "" {
			return failure(problem)
		}
		if reply.Rcode == dns.RcodeServerFailure && len(reply.Answer) == 0 {
			var verdict resolution
			if reply, verdict = s.diagnose(ctx, query, reply); reply == nil {
				return verdict
			}
		}
		// Every reply that does not end the walk lengthens the chain, which is bounded.
		if found, ended := walk.follow(reply); ended {
			return found
		}
	}
}

// diagnose looks into a SERVFAIL. It gives a better reply, or else what went
// wrong. Broken signatures block a certificate, so every other cause is ruled out first.
func (s server) diagnose(ctx context.Context, query, refusal *dns.Msg) (*dns.Msg, resolution) {
	servfail := failure(dns.RcodeToString[dns.RcodeServerFailure])
	if codes := extendedErrors(refusal); len(codes) > 0 && !slices.ContainsFunc(codes, blamesDNSSEC) {
		return nil, servfail
	}
	unchecked := newQuery(query.Question[0].Name, query.Question[0].Qtype)
	unchecked.CheckingDisabled = true
	if reply, problem := s.exchange(ctx, unchecked); problem != "" || !conclusive(reply) || !reply.RecursionAvailable {
		return nil, servfail
	}
	// The first failure may have been a passing one.
	again, problem := s.exchange(ctx, newQuery(query.Question[0].Name, query.Question[0].Qtype))
	if problem != "" {
		return nil, servfail
	}
	if again.Rcode != dns.RcodeServerFailure {
		return again, resolution{}
	}
	// A resolver with a wrong clock or trust anchor finds every signature bad.
	root, problem := s.exchange(ctx, newQuery(".", dns.TypeSOA))
	if problem != "" {
		return nil, servfail
	}
	if root.Rcode == dns.RcodeServerFailure {
		return nil, failure(problemValidation)
	}
	return nil, resolution{Answer: preflight.Answer{Status: preflight.Bogus}}
}

// conclusive reports whether the reply's code says something of the name.
func conclusive(reply *dns.Msg) bool {
	return reply.Rcode == dns.RcodeSuccess || reply.Rcode == dns.RcodeNameError
}

// extendedErrors gives a reply's RFC 8914 codes.
func extendedErrors(reply *dns.Msg) (codes []uint16) {
	if opt := reply.IsEdns0(); opt != nil {
		for _, option := range opt.Option {
			if extended, ok := option.(*dns.EDNS0_EDE); ok {
				codes = append(codes, extended.InfoCode)
			}
		}
	}
	return codes
}

func blamesDNSSEC(code uint16) bool {
	return code >= dns.ExtendedErrorCodeDNSBogus && code <= dns.ExtendedErrorCodeNSECMissing
}

// admitsTampering reports whether the code says that the CA may get another answer.
func admitsTampering(code uint16) bool {
	switch code {
	case dns.ExtendedErrorCodeStaleAnswer, dns.ExtendedErrorCodeStaleNXDOMAINAnswer, dns.ExtendedErrorCodeForgedAnswer,
		dns.ExtendedErrorCodeBlocked, dns.ExtendedErrorCodeCensored, dns.ExtendedErrorCodeFiltered, dns.ExtendedErrorCodeProhibited:
		return true
	default:
		return false
	}
}
