package dnstest

import (
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
)

const testZone = `
app.example.com.    A     192.0.2.10
www.example.com.    CNAME app.example.com.
gone.example.com.   CNAME nothing.example.org.
loop.example.com.   CNAME loop.example.com.
*.wild.example.com. A     192.0.2.11
a.b.wild.example.com. TXT x
old.example.com.    DNAME example.com.
`

func start(t *testing.T) *Server {
	t.Helper()
	server, err := Start(testZone)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

// ask sums up the reply to an A query: its code, then its records' types.
func ask(t *testing.T, server *Server, network, name string) string {
	t.Helper()
	client := dns.Client{Net: network, Timeout: 5 * time.Second}
	reply, _, err := client.Exchange(new(dns.Msg).SetQuestion(name, dns.TypeA), server.Addr())
	if err != nil {
		t.Fatal(err)
	}
	words := []string{dns.RcodeToString[reply.Rcode]}
	if reply.Truncated {
		words = append(words, "truncated")
	}
	for _, record := range append(reply.Answer, reply.Ns...) {
		words = append(words, dns.TypeToString[record.Header().Rrtype])
	}
	return strings.Join(words, " ")
}

func TestAnswers(t *testing.T) {
	server := start(t)
	for name, want := range map[string]string{
		"APP.example.com.":      "NOERROR A",
		"www.example.com.":      "NOERROR CNAME A",
		"gone.example.com.":     "NXDOMAIN CNAME SOA",
		"loop.example.com.":     "NOERROR CNAME",
		"x.y.wild.example.com.": "NOERROR A",
		"b.wild.example.com.":   "NOERROR SOA",
		"c.b.wild.example.com.": "NXDOMAIN SOA",
		"app.old.example.com.":  "NOERROR DNAME CNAME A",
		"old.example.com.":      "NOERROR SOA",
		"org.":                  "NOERROR SOA",
	} {
		for _, network := range []string{"udp", "tcp"} {
			if got := ask(t, server, network, name); got != want {
				t.Errorf("%s over %s: got %s, want %s", name, network, got, want)
			}
		}
	}
	if got := server.QueriesFor("app.example.com", "A"); got != 2 {
		t.Errorf("counted %d queries for one name, want 2", got)
	}
}

func TestEditing(t *testing.T) {
	server := start(t)
	if err := server.Add("new.example.net. A 192.0.2.1\nnew.example.net. TXT x"); err != nil {
		t.Fatal(err)
	}
	expect := func(want string) {
		t.Helper()
		if got := ask(t, server, "udp", "new.example.net."); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect("NOERROR A")
	server.Remove("new.example.net", "A")
	expect("NOERROR SOA")
	server.Remove("new.example.net")
	expect("NXDOMAIN SOA")
}

func TestMostSpecificFaultApplies(t *testing.T) {
	server := start(t)
	if err := server.SetFaults("* * REFUSED\n*.example.com A SERVFAIL\napp.example.com. * TRUNCATE"); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"example.com.":     "REFUSED",
		"www.example.com.": "SERVFAIL",
		"app.example.com.": "NOERROR truncated",
	} {
		if got := ask(t, server, "udp", name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	server := start(t)
	for _, text := range []string{"* *", "* X SERVFAIL", "* * EXPLODE", "* * DELAY=soon"} {
		if server.SetFaults(text) == nil {
			t.Errorf("faults %q were accepted", text)
		}
	}
	if server.Add("x. A nonsense") == nil {
		t.Error("a bad record was accepted")
	}
}
