package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    verbs: [create, update, patch, delete, deletecollection]
`

// A Write is an entry of the API server's audit log: an attempt to change
// something, whether or not it was allowed.
type Write struct {
	Verb       string                    `json:"verb"`
	RequestURI string                    `json:"requestURI"`
	User       authenticationv1.UserInfo `json:"user"`
	UserAgent  string                    `json:"userAgent"`
	Object     WrittenObject             `json:"objectRef"`
	Status     metav1.Status             `json:"responseStatus"`
	Received   time.Time                 `json:"requestReceivedTimestamp"`
	Completed  time.Time                 `json:"stageTimestamp"`
	// Annotations include those of admission webhooks, as WEBHOOK/KEY.
	Annotations map[string]string `json:"annotations"`
}

// A WrittenObject is what a [Write] was aimed at.
type WrittenObject struct {
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
}

// DryRun reports whether the write was only a rehearsal.
func (w Write) DryRun() bool { return strings.Contains(w.RequestURI, "dryRun=") }

// Denied reports whether an admission webhook refused the write.
func (w Write) Denied() bool { return strings.HasPrefix(w.Status.Message, "admission webhook ") }

// FailedOpen reports whether the API server called a webhook, got no answer and carried on.
func (w Write) FailedOpen() bool { return w.annotatedBy("failed-open.") }

func (w Write) annotatedBy(prefix string) bool {
	for key := range w.Annotations {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// A WriteFilter selects the writes that match all of its non-zero fields.
type WriteFilter struct {
	Verbs []string
	// Resource is a plural, such as "orders". It includes subresources.
	Resource        string
	Namespace, Name string
	User            string
	Since           time.Time
}

func (f *WriteFilter) matches(w Write) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	return (len(f.Verbs) == 0 || slices.Contains(f.Verbs, w.Verb)) &&
		is(f.Resource, w.Object.Resource) && is(f.Namespace, w.Object.Namespace) && is(f.Name, w.Object.Name) &&
		is(f.User, w.User.Username) && !w.Received.Before(f.Since)
}

// mayMatch looks for the filter's words in an entry that has not been decoded.
func (f *WriteFilter) mayMatch(entry []byte) bool {
	has := func(text string) bool { return bytes.Contains(entry, []byte(text)) }
	return (len(f.Verbs) == 0 || slices.ContainsFunc(f.Verbs, has)) && has(f.Resource) && has(f.Namespace)
}

// Writes reads the audit log, oldest first. An entry may appear a moment after
// its request has been answered.
func (c *Cluster) Writes(filter WriteFilter) ([]Write, error) {
	content, err := os.ReadFile(c.auditLog())
	if err != nil {
		return nil, err
	}
	var writes []Write
	for line := range bytes.Lines(content) {
		stillBeingWritten := !bytes.HasSuffix(line, []byte("\n"))
		// Looking before decoding keeps it cheap to poll a long log.
		irrelevant := !filter.mayMatch(line)
		if stillBeingWritten || irrelevant {
			continue
		}
		var w Write
		if err := json.Unmarshal(line, &w); err != nil {
			return nil, fmt.Errorf("reading the audit log of %s: %w", c.Name, err)
		}
		if filter.matches(w) {
			writes = append(writes, w)
		}
	}
	return writes, nil
}

func (c *Cluster) auditLog() string { return filepath.Join(c.lab.Dir, "logs", c.Name+"-audit.log") }
