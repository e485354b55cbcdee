package diagnose

import (
	"regexp"
	"strings"

	"github.com/certfence/certfence/policy/finding"
)

const maxQuoteBytes = 900

var (
	anyLink     = regexp.MustCompile(`(?i)https?://\S+`)
	unpauseLink = regexp.MustCompile(`(?i)\S*(/unpause|[?&]jwt=)\S*`)
	urlUser     = regexp.MustCompile(`://[^\s"'/]*@`)
	urlQuery    = regexp.MustCompile(`(://[^\s"'?]*)\?[^\s"']+`)
)

// Quote makes cert-manager's text fit to pass on, as one line. A URL loses its user and its query, which may hold
// credentials. The link of a paused account is removed, since anyone who has it can unpause the account.
func Quote(text string) string {
	link := unpauseLink
	if isPaused(text) {
		link = anyLink
	}
	text = link.ReplaceAllString(text, "(link removed)")
	text = urlQuery.ReplaceAllString(urlUser.ReplaceAllString(text, "://"), "$1")
	return finding.Printable(strings.Join(strings.Fields(text), " "), maxQuoteBytes)
}
