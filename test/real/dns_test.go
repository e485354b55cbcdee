//go:build real && linux

package real

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/certfence/certfence/test/lab"
)

// A zone is one of the public zones that set-ups put their names in.
type zone string

const (
	signedZone   zone = "example.com"
	unsignedZone zone = "unsigned.example.com"
	expiredZone  zone = "expired.example.com"  // Its signatures have run out.
	wrongKeyZone zone = "wrongkey.example.com" // Its parent has the DS record of another key.
	lameZone     zone = "lame.example.com"     // Its server does not know it.
	dynamicZone  zone = "dyn.example.com"      // It takes RFC 2136 updates, as does aliasZone.
	aliasZone    zone = "alias.example.com"
)

// The key that signs updates, in base64.
const (
	tsigName   = "acme"
	tsigSecret = "Y2VydGZlbmNlIHRlc3Qga2V5LCBub3QgYSBzZWNyZXQ="
)

// apex returns the zone's SOA and NS records.
func (z zone) apex() string {
	return fmt.Sprintf("%s 5 SOA ns.example.com. admin.example.com. 1 60 60 60 5\n%s", dns.Fqdn(string(z)), z.delegation())
}

func (z zone) delegation() string {
	servers := map[zone]string{".": "root", lameZone: "ns-lame"}
	server, special := servers[z]
	if !special {
		server = "ns"
	}
	return fmt.Sprintf("%s 5 NS %s.example.com.\n", dns.Fqdn(string(z)), server)
}

const serverRecords = "root.example.com. 5 A " + rootServer + "\n" +
	"ns.example.com. 5 A " + zoneServer + "\n" +
	"ns-lame.example.com. 5 A " + lameServer + "\n"

// A zoneWriter writes and signs zone files in one directory.
type zoneWriter struct {
	t       *testing.T
	lab     *lab.Lab
	dir     string
	records map[zone]string
}

func (w zoneWriter) file(name, content string) string {
	path := filepath.Join(w.dir, name)
	must(w.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (w zoneWriter) run(program string, args ...string) string {
	output, err := w.lab.Run(w.t.Context(), program, args...)
	must(w.t, err)
	return strings.TrimSpace(output)
}

// write writes an unsigned zone, and returns the file's path.
func (w zoneWriter) write(z zone, more string) string {
	return w.file(string(z)+".zone", z.apex()+w.records[z]+more)
}

// newKey makes a key for the zone, and returns its DS record.
func (w zoneWriter) newKey(z zone) string {
	name := w.run("dnssec-keygen", "-K", w.dir, "-a", "ECDSAP256SHA256", "-f", "KSK", string(z))
	text, err := os.ReadFile(filepath.Join(w.dir, name+".key"))
	must(w.t, err)
	key, err := dns.NewRR(string(text))
	must(w.t, err)
	ds := key.(*dns.DNSKEY).ToDS(dns.SHA256)
	ds.Hdr.Ttl = 5
	return ds.String() + "\n"
}

// sign writes a zone that is signed with a new key, and returns its DS record.
func (w zoneWriter) sign(z zone, more string, flags ...string) string {
	ds := w.newKey(z)
	path := w.write(z, more)
	common := []string{"-K", w.dir, "-d", w.dir, "-S", "-z", "-P", "-O", "full", "-o", string(z), "-f", path}
	w.run("dnssec-signzone", slices.Concat(common, flags, []string{path})...)
	return ds
}

// writeAll writes every zone from the leaves up, and returns the root's DS record.
func (w zoneWriter) writeAll() string {
	children := w.sign(expiredZone, "", "-s", "now-2592000", "-e", "now-172800")
	w.sign(wrongKeyZone, "")
	children += w.newKey(wrongKeyZone)
	for _, z := range []zone{unsignedZone, dynamicZone, aliasZone} {
		w.write(z, "")
	}
	for _, z := range []zone{unsignedZone, expiredZone, wrongKeyZone, lameZone, dynamicZone, aliasZone} {
		children += z.delegation()
	}
	w.file("hidden.zone", dynamicZone.apex())
	ds := w.sign(signedZone, serverRecords+children)
	return w.sign(".", serverRecords+signedZone.delegation()+ds)
}

const namedConf = `
options {
	directory "%[1]s";
	listen-on { ` + rootServer + `; ` + zoneServer + `; ` + lameServer + `; ` + hiddenPrimary + `; };
	recursion no; dnssec-validation no; notify no; pid-file none; session-keyfile none;
	check-names primary ignore;
};
controls { };
key "` + tsigName + `" { algorithm hmac-sha256; secret "` + tsigSecret + `"; };
view root { match-destinations { ` + rootServer + `; }; zone "." { type primary; file "..zone"; }; };
view lame { match-destinations { ` + lameServer + `; }; };
view hidden {
	match-destinations { ` + hiddenPrimary + `; };
	zone "` + string(dynamicZone) + `" { type primary; file "hidden.zone"; ` + allowUpdates + ` };
};
view public {
%[2]s};
`

const allowUpdates = "allow-update { key " + tsigName + "; };"

// Without cache-max-ttl, cert-manager's TXT record outlives its wait for it to expire.
const unboundConf = `server:
	interface: ` + resolver + `
	access-control: 0.0.0.0/0 allow
	do-ip6: no
	cache-max-ttl: 5
	username: ""
	chroot: ""
	pidfile: ""
	use-syslog: no
	directory: "%s"
	root-hints: "hints"
	trust-anchor: "%s"
	trust-anchor-signaling: no
`

// startDNS serves the set-ups' records from BIND, under a signed root, and starts Unbound to resolve them.
func startDNS(t *testing.T, l *lab.Lab, setups []*setup) {
	w := zoneWriter{t: t, lab: l, dir: filepath.Join(l.Dir, "dns"), records: map[zone]string{}}
	must(t, os.Mkdir(w.dir, 0o700))
	for _, s := range setups {
		w.records[s.zone] += s.zoneText(s.records)
	}
	trustAnchor := strings.Join(strings.Fields(w.writeAll()), " ")
	w.file("hints", zone(".").delegation()+"root.example.com. 5 A "+rootServer+"\n")

	var zones string
	for _, z := range []zone{signedZone, unsignedZone, expiredZone, wrongKeyZone} {
		zones += fmt.Sprintf("zone \"%s\" { type primary; file \"%[1]s.zone\"; };\n", z)
	}
	for _, z := range []zone{dynamicZone, aliasZone} {
		zones += fmt.Sprintf("zone \"%s\" { type primary; file \"%[1]s.zone\"; %s };\n", z, allowUpdates)
	}
	args := []string{"-g", "-4", "-n", "1", "-c", w.file("named.conf", fmt.Sprintf(namedConf, w.dir, zones))}
	named, err := l.StartProgram(t.Context(), "named", "named", args, nil, listening(zoneServer+":53"))
	must(t, err)
	must(t, lab.Eventually(t.Context(), startTimeout, logged(named, "all zones loaded")))

	args = []string{"-d", "-c", w.file("unbound.conf", fmt.Sprintf(unboundConf, w.dir, trustAnchor))}
	_, err = l.StartProgram(t.Context(), "unbound", "unbound", args, nil, validates)
	must(t, err)
}

// validates checks that the resolver proves the signed zone from the root.
func validates(ctx context.Context) error {
	query := new(dns.Msg).SetQuestion(dns.Fqdn(string(signedZone)), dns.TypeSOA).SetEdns0(1232, true)
	reply, err := dns.ExchangeContext(ctx, query, resolver+":53")
	if err == nil && !reply.AuthenticatedData {
		return fmt.Errorf("the answer is not validated: %s", reply)
	}
	return err
}

func logged(process *lab.Process, text string) lab.Check {
	return func(context.Context) error {
		output, err := process.Log()
		if err == nil && !strings.Contains(output, text) {
			return errors.New("its log does not say " + text + ":\n" + output)
		}
		return err
	}
}

// replaceRecord replaces all records of one name and type in a zone that takes updates.
func replaceRecord(ctx context.Context, z zone, text string) error {
	record, err := dns.NewRR(text)
	if err != nil {
		return err
	}
	update := new(dns.Msg).SetUpdate(dns.Fqdn(string(z)))
	update.RemoveRRset([]dns.RR{record})
	update.Insert([]dns.RR{record})
	update.SetTsig(dns.Fqdn(tsigName), dns.HmacSHA256, 300, time.Now().Unix())
	client := dns.Client{Net: "tcp", Timeout: time.Minute, TsigSecret: map[string]string{dns.Fqdn(tsigName): tsigSecret}}
	reply, _, err := client.ExchangeContext(ctx, update, zoneServer+":53")
	if err == nil && reply.Rcode != dns.RcodeSuccess {
		return fmt.Errorf("updating %s: %s", z, dns.RcodeToString[reply.Rcode])
	}
	return err
}
