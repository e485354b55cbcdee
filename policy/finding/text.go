package finding

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Printable makes text safe for one line of an Event, a warning or a terminal:
// control characters are escaped, and the result is cut to limit bytes.
func Printable(text string, limit int) string {
	if strings.ContainsFunc(text, unprintable) {
		var escaped strings.Builder
		for _, r := range text {
			if unprintable(r) {
				escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
			} else {
				escaped.WriteRune(r)
			}
		}
		text = escaped.String()
	}
	const ellipsis = "..."
	if len(text) > limit {
		return strings.ToValidUTF8(text[:max(0, limit-len(ellipsis))], "") + ellipsis
	}
	return text
}

func unprintable(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsPrint(r) }

// Count returns "1 name" or "2 names".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Abridge lists at most limit items, and counts the rest.
func Abridge(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Moment formats a time for a message.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
