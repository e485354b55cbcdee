package dnstest

import (
	"bytes"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

var faultKinds = []string{
	"SERVFAIL", "REFUSED", "TIMEOUT", "LOSSY", "DELAY", "BOGUS", "TRUNCATE",
	"GARBAGE", "MISMATCH", "WRONGID", "HUGE", "REFERRAL", "NORECURSION",
}

// paddingRecords of 16 bytes each nearly fill a TCP message.
const paddingRecords = 4000

// A fault spoils a reply. The zero fault leaves it alone.
type fault struct {
	kind  string
	delay time.Duration
}

// faults are keyed by name pattern and type, with dns.TypeANY for every type.
type faults map[question]fault

func parseFaults(text string) (faults, error) {
	parsed := faults{}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		if len(fields) != 3 {
			return nil, fmt.Errorf("fault %q: want NAME TYPE FAULT", strings.TrimSpace(line))
		}
		qtype, known := dns.StringToType[strings.Replace(fields[1], "*", "ANY", 1)]
		if !known {
			return nil, fmt.Errorf("unknown record type %q", fields[1])
		}
		f, err := parseFault(fields[2])
		if err != nil {
			return nil, err
		}
		parsed[question{dns.CanonicalName(fields[0]), qtype}] = f
	}
	return parsed, nil
}

func parseFault(text string) (fault, error) {
	kind, argument, _ := strings.Cut(text, "=")
	if !slices.Contains(faultKinds, kind) {
		return fault{}, fmt.Errorf("unknown fault %q: use one of %s", text, strings.Join(faultKinds, ", "))
	}
	if kind != "DELAY" {
		return fault{kind: kind}, nil
	}
	delay, err := time.ParseDuration(argument)
	if err != nil {
		return fault{}, fmt.Errorf("fault %q: %w", text, err)
	}
	return fault{kind: kind, delay: delay}, nil
}

func (f faults) match(q question) fault {
	patterns := []string{q.name}
	for above := parent(q.name); above != "."; above = parent(above) {
		patterns = append(patterns, "*."+above)
	}
	for _, pattern := range append(patterns, "*.") {
		for _, qtype := range []uint16{q.qtype, dns.TypeANY} {
			if found, ok := f[question{pattern, qtype}]; ok {
				return found
			}
		}
	}
	return fault{}
}

// A delivery is how a reply will travel.
type delivery struct {
	overUDP bool
	size    int
	first   bool // the question was not asked before
}

// render spoils and encodes a correct reply. It gives nil for silence.
func (f fault) render(reply *dns.Msg, d delivery) []byte {
	if f.kind == "TIMEOUT" || (f.kind == "LOSSY" && d.first) {
		return nil
	}
	f.spoil(reply, d.overUDP)
	reply.Truncate(d.size)
	reply.Compress = true
	packet, err := reply.Pack()
	if err != nil { // such as a DNAME that makes a name too long
		empty(reply, dns.RcodeServerFailure)
		packet, _ = reply.Pack() // the question was decoded, so it encodes
	}
	if f.kind == "GARBAGE" {
		const idSize = 2 // kept, so that the client has to look further
		return append(packet[:idSize], bytes.Repeat([]byte{0xc1}, 64)...)
	}
	return packet
}

func (f fault) spoil(reply *dns.Msg, overUDP bool) {
	switch f.kind {
	case "SERVFAIL", "REFUSED":
		empty(reply, dns.StringToRcode[f.kind])
	case "BOGUS":
		if reply.CheckingDisabled {
			return
		}
		empty(reply, dns.RcodeServerFailure)
		if opt := reply.IsEdns0(); opt != nil {
			opt.Option = append(opt.Option, &dns.EDNS0_EDE{InfoCode: dns.ExtendedErrorCodeSignatureExpired})
		}
	case "TRUNCATE":
		if overUDP {
			empty(reply, dns.RcodeSuccess)
			reply.Truncated = true
		}
	case "MISMATCH":
		empty(reply, dns.RcodeNameError)
		reply.Question[0].Name = "mismatch.invalid."
	case "WRONGID":
		empty(reply, dns.RcodeNameError)
		reply.Id++
	case "HUGE":
		for i := range paddingRecords {
			address := net.IPv4(198, 18, byte(i>>8), byte(i))
			reply.Answer = append(reply.Answer, &dns.A{Hdr: header("padding.invalid.", dns.TypeA, defaultTTL), A: address})
		}
	case "REFERRAL":
		empty(reply, dns.RcodeSuccess)
		reply.Ns = []dns.RR{&dns.NS{Hdr: header(".", dns.TypeNS, defaultTTL), Ns: "ns.invalid."}}
	case "NORECURSION":
		reply.RecursionAvailable = false
	}
}

func empty(reply *dns.Msg, rcode int) {
	reply.Rcode, reply.Answer, reply.Ns = rcode, nil, nil
}
