package diagnose

import (
	"strings"
	"testing"
)

// The errors are worded as in Boulder's package va. All have the same type, so only the detail tells them apart.
func TestCuresOfConnectionErrors(t *testing.T) {
	const (
		prefix     = "400 urn:ietf:params:acme:error:connection: 192.0.2.10: Fetching http://shop.example.com/: "
		noRedirect = "with no redirect"
	)
	for detail, want := range map[string]string{
		"Timeout during connect (likely firewall problem)": "open port 80",
		"Connection refused": "open port 80",
		"Timeout after connect (your server may be slow or overloaded)": "gets no answer in time",
		"Timeout during read (your server may be slow or overloaded)":   "gets no answer in time",
		"Server is speaking HTTP/2 over HTTP":                           "accept HTTP/1.1",
		"Error getting validation data":                                 "make port 80 of the name answer",

		"Too many hops":                                                             noRedirect,
		"redirect loop detected":                                                    noRedirect,
		"Received disallowed redirect status code 303":                              noRedirect,
		"Invalid Location header in 301 redirect":                                   noRedirect,
		"invalid port 8443: must be 80 or 443":                                      noRedirect,
		"invalid host: must end in IANA registered TLD":                             noRedirect,
		`invalid protocol scheme: only "http" and "https" are supported, not "ftp"`: noRedirect,
	} {
		if cure, _ := lookUp(refused, prefix+detail); !strings.Contains(cure, want) {
			t.Errorf("%s: the cure is %q, want one with %q", detail, cure, want)
		}
	}
}
