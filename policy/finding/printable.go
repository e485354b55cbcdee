package finding

import (
	"strconv"
	"strings"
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
