package resolver

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// maxSignatures bounds both the signatures and the keys that are tried, since a zone's owner chooses them.
const maxSignatures = 16

// findsBadSignatures looks for proof that DNSSEC is broken, given a reply that
// was not validated. A resolver may cache a passing SERVFAIL and bypass that
// cache when validation is off, which looks just like a bad signature.
func (s server) findsBadSignatures(ctx context.Context, name string, unchecked *dns.Msg) bool {
	end := name
	if aliases := recordsOf[*dns.CNAME](unchecked.Answer); len(aliases) > 0 {
		end = aliases[len(aliases)-1].Target
	}
	records := slices.Concat(unchecked.Answer, unchecked.Ns)
	return s.zoneIsBroken(ctx, name, records) || (end != name && s.zoneIsBroken(ctx, end, records))
}

// zoneIsBroken checks the keys of the nearest signed zone above a name, and its signatures among the records.
func (s server) zoneIsBroken(ctx context.Context, name string, records []dns.RR) bool {
	digests := s.nearestDS(ctx, name)
	if len(digests) == 0 || len(digests) > maxSignatures {
		return false
	}
	zone := digests[0].Hdr.Name
	reply := s.askUnchecked(ctx, zone, dns.TypeDNSKEY)
	if reply == nil {
		return false
	}
	keys, signatures := recordsOf[*dns.DNSKEY](reply.Answer), signaturesBy(zone, records)
	if max(len(keys), len(recordsOf[*dns.RRSIG](slices.Concat(records, reply.Answer)))) > maxSignatures {
		return false
	}
	trusted := slices.DeleteFunc(slices.Clone(keys), func(key *dns.DNSKEY) bool { return !hasDigest(key, digests) })
	if !isSigned(zone, dns.TypeDNSKEY, reply.Answer, trusted) {
		return true
	}
	return slices.ContainsFunc(signatures, func(signature *dns.RRSIG) bool {
		return !isSigned(signature.Hdr.Name, signature.TypeCovered, records, keys)
	})
}

// nearestDS returns the validated DS records of the name, or of the nearest one above it that has any.
func (s server) nearestDS(ctx context.Context, name string) []*dns.DS {
	for _, start := range dns.Split(name) {
		reply, problem := s.exchange(ctx, newQuery(name[start:], dns.TypeDS))
		if problem != "" {
			return nil
		}
		if digests := recordsOf[*dns.DS](ownedBy(plainName(name[start:]), reply.Answer)); len(digests) > 0 {
			return digests
		}
	}
	return nil
}

// hasDigest reports whether a DS record names the key. One whose digest we cannot compute may.
func hasDigest(key *dns.DNSKEY, digests []*dns.DS) bool {
	return slices.ContainsFunc(digests, func(ds *dns.DS) bool {
		ours := key.ToDS(ds.DigestType)
		return ours == nil || strings.EqualFold(ours.Digest, ds.Digest)
	})
}

// isSigned reports whether a key has signed a record set. A signature whose algorithm we lack counts as good.
func isSigned(owner string, rrtype uint16, records []dns.RR, keys []*dns.DNSKEY) bool {
	owned := ownedBy(plainName(owner), records)
	set := slices.DeleteFunc(slices.Clone(owned), func(record dns.RR) bool { return record.Header().Rrtype != rrtype })
	for _, signature := range recordsOf[*dns.RRSIG](owned) {
		if signature.TypeCovered != rrtype || !signature.ValidityPeriod(time.Now()) {
			continue
		}
		for _, key := range keys {
			if err := signature.Verify(key, set); err == nil || errors.Is(err, dns.ErrAlg) {
				return true
			}
		}
	}
	return false
}

func signaturesBy(zone string, records []dns.RR) []*dns.RRSIG {
	return slices.DeleteFunc(recordsOf[*dns.RRSIG](records), func(signature *dns.RRSIG) bool {
		return !strings.EqualFold(signature.SignerName, zone)
	})
}
