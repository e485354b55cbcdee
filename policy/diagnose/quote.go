package diagnose

import (
	"regexp"
	"strings"

	"github.com/certfence/certfence/policy/finding"
)

const maxQuoteBytes = 900

var anyLink = regexp.MustCompile(`(?i)https?://\S+`)

// Quote makes cert-manager's text fit to pass on, as one line and without credentials.
// The error of a paused account loses every link, since anyone who has the right one can unpause the account.
func Quote(text string) string {
	if isPaused(text) {
		text = anyLink.ReplaceAllString(text, "(link removed)")
	}
	return finding.Printable(strings.Join(strings.Fields(finding.WithoutCredentials(text)), " "), maxQuoteBytes)
}
