package resolver

import (
	"context"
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
	found := s.walk(ctx, question)
	if found.Problem == problemServfail && question.Type != preflight.TypeCNAME {
		if loop, looped := s.findLoop(ctx, question.Name); looped {
			return loop
		}
	}
	return found
}

func (s server) walk(ctx context.Context, question preflight.Question) resolution {
	walk := newChain(question)
	for {
		query := newQuery(walk.end(), dns.StringToType[string(question.Type)])
		reply, problem := s.exchange(ctx, query)
		if problem != "" {
			return failure(problem)
		}
		if reply.Rcode == dns.RcodeServerFailure && len(reply.Answer) == 0 {
			better, diagnosis := s.diagnose(ctx, query, reply)
			if better == nil {
				return diagnosis
			}
			reply = better
		}
		// Every reply that does not end the walk lengthens the chain, which is bounded.
		if found, ended := walk.follow(reply); ended {
			return found
		}
	}
}

// conclusive reports whether the reply's code says something of the name.
func conclusive(reply *dns.Msg) bool {
	return reply.Rcode == dns.RcodeSuccess || reply.Rcode == dns.RcodeNameError
}

// extendedErrors returns a reply's RFC 8914 codes.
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
		dns.ExtendedErrorCodeBlocked, dns.ExtendedErrorCodeCensored, dns.ExtendedErrorCodeFiltered,
		dns.ExtendedErrorCodeProhibited:
		return true
	default:
		return false
	}
}
