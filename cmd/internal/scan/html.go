package scan

import (
	_ "embed" // for the page
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/certfence/certfence/policy"
)

//go:embed page.html
var pageSource string

// A page is the report as page.html shows it.
type page struct {
	Report       *report
	ControlPlane *card
	Others       []card
	Rows         []row
}

// A card is a cluster in the picture of the fleet.
type card struct {
	Cluster summary
	Now     time.Time
}

// A row is a finding, or a Certificate with none.
type row struct {
	Verdict                                     policy.Verdict
	Reason                                      policy.Reason
	Cluster, Object, Hostnames, Writer, Message string
}

func (r *report) writeHTML(w io.Writer) error {
	// It is parsed here so that the server, which is the same binary, never pays for it.
	tmpl, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	p := page{Report: r, Rows: r.rows()}
	for _, s := range r.Clusters {
		if s.Role == policy.ControlPlane && p.ControlPlane == nil {
			p.ControlPlane = &card{s, r.Time}
		} else {
			p.Others = append(p.Others, card{s, r.Time})
		}
	}
	return tmpl.Execute(w, p)
}

func (r *report) rows() (rows []row) {
	type key struct{ cluster, namespace, name string }
	writers, troubled := map[key]writer{}, map[key]bool{}
	for _, cert := range r.Certificates {
		writers[key{cert.Cluster, cert.Namespace, cert.Name}] = cert.WrittenBy
	}
	for _, c := range r.Causes {
		for _, f := range c.Findings {
			k := key{f.Cluster, f.Namespace, f.Certificate}
			troubled[k] = true
			rows = append(rows, row{c.Verdict, c.Reason, f.Cluster, f.Kind + " " + f.Namespace + "/" + f.Name, f.Hostname, string(writers[k]), f.Message})
		}
	}
	for _, cert := range slices.DeleteFunc(slices.Clone(r.Certificates), func(c certificate) bool { return troubled[key{c.Cluster, c.Namespace, c.Name}] }) {
		quiet := row{policy.NotApplicable, "Issuing", cert.Cluster, "Certificate " + cert.Namespace + "/" + cert.Name, strings.Join(cert.Hostnames, " "), string(cert.WrittenBy), ""}
		if cert.Ready {
			quiet.Verdict, quiet.Reason = policy.Pass, "Ready"
		}
		if cert.NotAfter != nil {
			quiet.Message = "valid until " + cert.NotAfter.Format(time.DateOnly)
		}
		rows = append(rows, quiet)
	}
	return rows
}
