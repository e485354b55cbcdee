package certs

import (
	"cmp"
	"crypto/tls"
	"slices"
	"time"
)

// A leaf is a serving certificate and what it was made from.
type leaf struct {
	certificate *tls.Certificate
	issuer      authority
	hosts       []string
}

// trustRecord holds, by serial number, since when the registrations have trusted each CA.
type trustRecord map[string]time.Time

func (t trustRecord) observe(ring keyring, registered registrations, now time.Time) trustRecord {
	record := trustRecord{}
	for _, ca := range ring {
		if registered.trust(ca) {
			serial := ca.certificate.SerialNumber.String()
			record[serial] = cmp.Or(t[serial], now)
		}
	}
	return record
}

// newestTrustedBy is the newest signer that has been trusted since the deadline or earlier.
func (t trustRecord) newestTrustedBy(ring keyring, deadline time.Time) (authority, bool) {
	for _, ca := range slices.Backward(ring.signers()) {
		if since, ok := t[ca.certificate.SerialNumber.String()]; ok && !since.After(deadline) {
			return ca, true
		}
	}
	return authority{}, false
}

func (l *leaf) isFrom(ca authority, hosts []string) bool {
	return l != nil && l.issuer.certificate.Equal(ca.certificate) && slices.Equal(l.hosts, hosts)
}

// worksFor reports whether the registrations accept the leaf as they stand.
func (l *leaf) worksFor(registered registrations, now time.Time) bool {
	return l != nil && now.Before(l.certificate.Leaf.NotAfter) && registered.trust(l.issuer)
}
