package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/certfence/certfence/policy/finding"
)

const (
	criticalFlag = 128
	// Boulder also honours the flag at the wrong end of the byte.
	misplacedCriticalFlag = 1
)

// A CAA is a record that restricts who may issue (RFC 8659). Value holds its bytes unescaped.
type CAA struct {
	Flags uint8
	Tag   string
	Value string
}

// String returns the record as in a zone file, escaped and of bounded length.
func (r CAA) String() string { return fmt.Sprintf("%d %s %s", r.Flags, show(r.Tag), quote(r.Value)) }

// findCAASet returns the lookup that ends the search for a name's CAA set: the nearest
// that has records or went wrong, or else that of the top-level domain.
func findCAASet(host string, view View) (last lookup) {
	for owner := range ancestry(host) {
		last = view.lookup(owner, TypeCAA)
		if len(last.CAA) > 0 || (last.Status != Answered && last.Status != NXDomain) {
			break
		}
	}
	return last
}

// checkCAA decides whether the name's CAA records let the CA issue.
func (c *Check) checkCAA(s subject, view View) viewResult {
	set := findCAASet(s.host, view)
	if set.Status == NXDomain && c.authority.Public {
		set.Status, set.Problem = Failed, "it denies that a public top-level domain exists"
	}
	var f finding.Finding
	switch set.Status {
	case Answered, NXDomain:
		f = c.checkCAASet(s, set)
		// A tenant cannot edit the records above one of the platform's names, or at an alias's target among them.
		if f.Reason == finding.CAAForbids && (s.edge.hasName(s.host) || slices.ContainsFunc(set.Aliases, s.edge.hasName)) {
			f = f.For(finding.Platform)
		}
		return viewResult{Finding: f}
	case Bogus:
		f = set.broken()
	case Looped:
		f = withAdvice(set.broken(), "correct one of these CNAME records")
	default:
		f = set.inconclusive(view)
	}
	if set.Name != s.Value {
		f = f.Reason.Because("%s depends on the CAA records of %s: %s", show(s.Value), show(set.Name), f.Message)
	}
	return viewResult{Finding: f}
}

func (c *Check) checkCAASet(s subject, set lookup) finding.Finding {
	holder, owner := set.Name, show(set.Name)
	if len(set.Aliases) > 0 {
		holder = set.Aliases[len(set.Aliases)-1]
		owner = show(holder) + " (the alias target of " + owner + ")"
	}
	if blockers := filter(set.CAA, c.isCriticalAndUnknown); len(blockers) > 0 {
		return finding.CAAForbids.Because(
			"%s is governed by the CAA records of %s, where %s is critical and unknown to the CA; "+
				"remove it or set its flags to 0",
			show(s.Value), owner, showRecords(blockers))
	}
	tag := "issue"
	if s.wildcard && len(withTag(set.CAA, "issuewild")) > 0 {
		tag = "issuewild"
	}
	properties := withTag(set.CAA, tag)
	closest := otherIssuer
	for _, property := range properties {
		closest = max(closest, c.match(property.Value, s.Method))
	}
	switch {
	case len(properties) == 0 || closest == granted:
		return finding.NotForbidden.Because("no CAA record forbids the CA to issue for %s", show(s.Value))
	case closest == unknownAccount:
		return finding.CAAAccountUnknown.Because(
			"%s is governed by the CAA records of %s (%s), which allow only certain ACME accounts, "+
				"and the issuer has not registered its own yet",
			show(s.Value), owner, showRecords(properties))
	}
	fault := finding.CAAForbids.Because("%s is governed by the CAA records of %s (%s), which %s",
		show(s.Value), owner, showRecords(properties), c.describeRefusal(closest, s.Method))
	grant := CAA{Tag: tag, Value: c.authority.Identities[0]}
	if closest == maybeParentAccount {
		fault = fault.Likely()
	}
	if !askable(holder) {
		return withAdvice(fault, "add the record CAA "+grant.String()+" there")
	}
	return withRecord(fault, "add", finding.Remedy{Type: string(TypeCAA), Name: holder, Value: grant.String()})
}

// A match is how close a property comes to allowing an order.
type match int

const (
	otherIssuer match = iota
	malformed
	otherMethod
	otherAccount
	maybeParentAccount
	unknownAccount
	granted
)

// match applies RFC 8657's parameters as well. One that is repeated voids the property.
func (c *Check) match(value string, method Method) match {
	issuer, parameters, wellFormed := parseIssueValue(value)
	if !c.authority.Boulder {
		issuer = canonical(issuer)
	}
	methods, accounts := parameters["validationmethods"], parameters["accounturi"]
	switch {
	case !slices.Contains(c.authority.Identities, canonical(issuer)):
		return otherIssuer
	case !wellFormed || issuer != canonical(issuer) || len(methods) > 1 || len(accounts) > 1:
		return malformed
	case len(methods) == 1 && !c.allowsMethod(methods[0], method):
		return otherMethod
	case len(accounts) == 1 && c.account == "":
		return unknownAccount
	case len(accounts) == 0 || c.isAccount(accounts[0]):
		return granted
	case c.authority.Boulder:
		return otherAccount
	default:
		return maybeParentAccount
	}
}

// baselineLabels are the methods' other names, from section 4.2.2.1.2 of the Baseline Requirements.
var baselineLabels = map[Method]string{HTTP01: "ca-tbr-19", DNS01: "ca-tbr-7"}

// allowsMethod reads a validationmethods list. A CA other than Boulder may accept those labels, and ignore case.
func (c *Check) allowsMethod(list string, method Method) bool {
	if c.authority.Boulder {
		return slices.Contains(strings.Split(list, ","), string(method))
	}
	labels := strings.Split(strings.ToLower(list), ",")
	return slices.Contains(labels, string(method)) || slices.Contains(labels, baselineLabels[method])
}

// isAccount reports whether a URI names the issuer's account. Boulder also takes the URI that it had under ACMEv1.
func (c *Check) isAccount(uri string) bool {
	_, id, numbered := strings.Cut(c.account, "/acme/acct/")
	switch {
	case uri == c.account:
		return true
	case !c.authority.Boulder || !numbered:
		return false
	case c.authority.LegacyAccounts != "":
		return uri == c.authority.LegacyAccounts+id
	default:
		return strings.HasSuffix(uri, "/acme/reg/"+id)
	}
}

func (c *Check) describeRefusal(closest match, method Method) string {
	switch closest {
	case malformed:
		return "name the CA in a form that it rejects (mind capitals, a final dot and the parameters)"
	case otherMethod:
		return "do not allow validation by " + string(method)
	case otherAccount:
		return "do not allow the issuer's account " + quote(c.account)
	case maybeParentAccount:
		return "do not allow the issuer's account " + quote(c.account) + ", unless they name its parent account at the CA"
	default:
		return "do not allow " + show(c.authority.Identities[0])
	}
}

func (c *Check) isCriticalAndUnknown(record CAA) bool {
	critical := record.Flags&criticalFlag != 0
	switch strings.ToLower(record.Tag) {
	case "issue", "issuewild", "iodef", "issuemail", "issuevmc":
		return false
	case "contactemail", "contactphone":
		critical = critical && c.authority.Boulder
	}
	return critical || (record.Flags&misplacedCriticalFlag != 0 && c.authority.Boulder)
}

func withTag(records []CAA, tag string) []CAA {
	return filter(records, func(record CAA) bool { return strings.EqualFold(record.Tag, tag) })
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
