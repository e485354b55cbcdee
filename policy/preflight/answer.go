package preflight

import (
	"net/netip"

	"github.com/certfence/certfence/policy/finding"
)

// A RecordType is a DNS type that the preflight asks for.
type RecordType string

// The record types.
const (
	TypeA     RecordType = "A"
	TypeAAAA  RecordType = "AAAA"
	TypeCAA   RecordType = "CAA"
	TypeCNAME RecordType = "CNAME"
	TypeSOA   RecordType = "SOA"
	TypeNS    RecordType = "NS"
	TypeTXT   RecordType = "TXT"
)

// A Question asks for one name's records. Here and in answers, names are
// absolute, lower-cased and have no trailing dot.
type Question struct {
	Name string
	Type RecordType
}

// A Status says how a lookup ended.
type Status uint8

// The statuses. Unanswered and Failed prove nothing about a name.
const (
	Unanswered Status = iota // the lookup has not ended
	Failed                   // the resolver gave no usable answer
	Answered                 // the name exists, with or without records of the type
	NXDomain                 // the name, or the end of its aliases, does not exist
	Looped                   // the last alias repeats an earlier name
	Bogus                    // the answer fails DNSSEC validation
)

// An Answer is one resolver's reply to a question.
type Answer struct {
	Status Status
	// Aliases are the CNAME targets that lead to the records, in order. A
	// question of type CNAME is not followed, so it has one at most.
	Aliases   []string
	Addresses []netip.Addr
	CAA       []CAA
	// SOA is set if the name, or the end of its aliases, is the apex of a zone.
	SOA bool
	NS  []string
	// TXT has each record's strings joined, and escaped as in a zone file.
	TXT []string
	// Problem says why a lookup failed, such as "SERVFAIL". It holds no DNS data.
	Problem string
}

// A View is DNS as one resolver sees it.
type View struct {
	// Resolver names the resolver in messages.
	Resolver string
	// Answer returns the zero Answer while a question is unanswered. Asking may start the lookup.
	Answer func(Question) Answer
}

// A lookup is a question with its answer.
type lookup struct {
	Question
	Answer
}

func (v View) lookup(name string, recordType RecordType) lookup {
	question := Question{name, recordType}
	return lookup{question, v.Answer(question)}
}

// trackingUnanswered returns the same view, which also sets *unanswered whenever it lacks an answer.
func (v View) trackingUnanswered(unanswered *bool) View {
	return View{Resolver: v.Resolver, Answer: func(question Question) Answer {
		answer := v.Answer(question)
		*unanswered = *unanswered || answer.Status == Unanswered
		return answer
	}}
}

// inconclusive is the finding for a lookup that is unanswered or failed.
func (l lookup) inconclusive(view View) finding.Finding {
	if l.Status == Unanswered {
		return finding.Pending.Because(
			"DNS has not yet answered for %s; the lookup goes on in the background", show(l.Name))
	}
	return finding.LookupFailed.Because(
		"the %s lookup of %s failed at %s (%s), which proves nothing; "+
			"if it lasts, check the resolver and the zone's name servers",
		l.Type, show(l.Name), view.Resolver, l.Problem)
}

// broken is the finding for a lookup that is bogus or looped, which will fail for the CA too.
func (l lookup) broken() finding.Finding {
	if l.Status == Looped {
		return finding.CNAMELoop.Because("the aliases of %s form a loop (%s), so the CA cannot look it up",
			show(l.Name), showChain(append([]string{l.Name}, l.Aliases...)))
	}
	return finding.DNSSECBogus.Because(
		"the %s lookup of %s succeeds only with DNSSEC validation off, and the CA validates; "+
			"sign the zone again, or correct its DS record at the registrar", l.Type, show(l.Name))
}
