package fleet

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/certfence/certfence/policy/preflight"
	"github.com/certfence/certfence/policy/stored"
)

var statusNames = []string{
	preflight.Failed: "Failed", preflight.Answered: "Answered", preflight.NXDomain: "NXDomain",
	preflight.Looped: "Looped", preflight.Bogus: "Bogus",
}

// An AnswerLog records the DNS answers that a command uses. It is safe for concurrent use, and its zero value is empty.
type AnswerLog struct {
	mu      sync.Mutex
	answers map[askedOf]preflight.Answer
}

type askedOf struct {
	resolver string
	preflight.Question
}

// record keeps the first answer to a question, unless a later one says more than a failure does.
func (l *AnswerLog) record(resolver string, question preflight.Question, answer preflight.Answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.answers == nil {
		l.answers = map[askedOf]preflight.Answer{}
	}
	key := askedOf{resolver, question}
	known := l.answers[key].Status
	if answer.Status != preflight.Unanswered && (known == preflight.Unanswered || known == preflight.Failed) {
		l.answers[key] = answer
	}
}

// Answers returns the answers as a dump stores them, sorted by name.
func (l *AnswerLog) Answers() []stored.DNSAnswer {
	l.mu.Lock()
	defer l.mu.Unlock()
	answers := make([]stored.DNSAnswer, 0, len(l.answers))
	for _, key := range slices.SortedFunc(maps.Keys(l.answers), func(a, b askedOf) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type), cmp.Compare(a.resolver, b.resolver))
	}) {
		a := l.answers[key]
		answer := stored.DNSAnswer{
			Name: key.Name, Type: string(key.Type), Resolver: key.resolver, Status: statusNames[a.Status],
			Problem: a.Problem, Aliases: a.Aliases, Addresses: a.Addresses, SOA: a.SOA, NS: a.NS, TXT: a.TXT,
		}
		for _, record := range a.CAA {
			answer.CAA = append(answer.CAA, stored.CAARecord(record))
		}
		answers = append(answers, answer)
	}
	return answers
}

// A replay has a dump's answers to each question, one for each resolver that was asked.
type replay map[preflight.Question][]stored.DNSAnswer

func newReplay(answers []stored.DNSAnswer) replay {
	r := replay{}
	for _, answer := range answers {
		question := preflight.Question{Name: answer.Name, Type: preflight.RecordType(answer.Type)}
		r[question] = append(r[question], answer)
	}
	return r
}

// answer repeats what the resolver said. For one that was not asked, as under another policy, it repeats any other's.
func (r replay) answer(resolver string, question preflight.Question) preflight.Answer {
	answers := r[question]
	if len(answers) == 0 {
		return preflight.Answer{Status: preflight.Failed, Problem: "the dump holds no answer"}
	}
	a := answers[max(0, slices.IndexFunc(answers, func(a stored.DNSAnswer) bool { return a.Resolver == resolver }))]
	answer := preflight.Answer{
		Status:  preflight.Status(max(int(preflight.Failed), slices.Index(statusNames, a.Status))), //nolint:gosec // There are six.
		Problem: a.Problem, Aliases: a.Aliases, Addresses: a.Addresses, SOA: a.SOA, NS: a.NS, TXT: a.TXT,
	}
	for _, record := range a.CAA {
		answer.CAA = append(answer.CAA, preflight.CAA(record))
	}
	return answer
}
