package resolver

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"

	"github.com/certfence/certfence/policy/preflight"
)

const (
	// systemAddress stands for the servers of resolv.conf.
	systemAddress = ""
	// maxSystemServers is the C library's limit too.
	maxSystemServers = 3
	// Beyond maxUpstreams, idle ones are forgotten: they belong to old policies.
	maxUpstreams = 32
)

// An upstream is one view of DNS: a resolver of the policy, or the system's
// resolvers, which are alternatives to one another.
type upstream struct {
	address    string
	resolvConf string
	timeout    time.Duration
	queue      *queue // guarded by Resolver.mu
	// preferred is the index of the server that answered last.
	preferred atomic.Int64
}

// upstream finds or makes the upstream at an address. The caller holds r.mu.
func (r *Resolver) upstream(address string) *upstream {
	if u := r.upstreams[address]; u != nil {
		return u
	}
	if len(r.upstreams) >= maxUpstreams {
		maps.DeleteFunc(r.upstreams, func(_ string, u *upstream) bool { return len(u.queue.groups) == 0 })
	}
	timeout := r.options.Timeout
	u := &upstream{address: address, resolvConf: r.options.ResolvConf, timeout: timeout, queue: newQueue(timeout)}
	r.upstreams[address] = u
	return u
}

// String names the upstream in messages.
func (u *upstream) String() string {
	if u.address == systemAddress {
		return "the system's resolver"
	}
	return "resolver " + u.address
}

// resolve tries the servers in turn. They share the timeout.
func (u *upstream) resolve(ctx context.Context, question preflight.Question) resolution {
	addresses := u.serverAddresses()
	found := failure(problemNoServers)
	first := int(u.preferred.Load())
	for tried := range addresses {
		index := (first + tried) % len(addresses)
		s := server{address: addresses[index], timeout: u.timeout / time.Duration(len(addresses))}
		found = s.resolve(ctx, question)
		if found.Status != preflight.Failed {
			u.preferred.Store(int64(index))
			break
		}
	}
	return found
}

// serverAddresses reads resolv.conf each time, which costs far less than the lookup.
func (u *upstream) serverAddresses() []string {
	if u.address != systemAddress {
		return []string{u.address}
	}
	config, err := dns.ClientConfigFromFile(u.resolvConf)
	if err != nil {
		return nil
	}
	var addresses []string
	for _, text := range config.Servers {
		if _, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, net.JoinHostPort(text, config.Port))
		} else if _, err := netip.ParseAddrPort(text); err == nil {
			addresses = append(addresses, text)
		}
	}
	return addresses[:min(len(addresses), maxSystemServers)]
}
