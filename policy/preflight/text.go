package preflight

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Messages quote what tenants and their DNS servers wrote, so they are bounded and escaped.
const (
	maxListed = 4
	maxQuoted = 160
)

// markup escapes what would be live in HTML, Markdown or a chat message.
var markup = strings.NewReplacer("<", `\x3c`, ">", `\x3e`, "&", `\x26`, "`", `\x60`, "[", `\x5b`, "]", `\x5d`)

// show returns a name or address as it is if it is harmless, and quoted otherwise.
func show(name string) string {
	const harmless = hostnameCharacters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ_.*:/"
	if name != "" && len(name) <= maxNameLength && consistsOf(name, harmless) {
		return name
	}
	return quote(name)
}

// quote returns any bytes as printable ASCII between double quotes.
func quote(text string) string {
	for keep := min(len(text), maxQuoted); ; keep /= 2 {
		quoted := markup.Replace(strconv.QuoteToASCII(text[:keep]))
		if len(quoted) > maxQuoted+len(`""`) {
			continue
		}
		if keep < len(text) {
			quoted += "..."
		}
		return quoted
	}
}

// showList returns "a, b and c", and counts the items beyond the first few.
func showList[T any](items []T, conjunction string, text func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), maxListed)] {
		words = append(words, text(item))
	}
	if hidden := len(items) - maxListed; hidden > 0 {
		words = append(words, fmt.Sprintf("%d more", hidden))
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
	}
	return strings.Join(words, "")
}

func showAddresses(addresses []netip.Addr) string {
	return showList(addresses, "and", netip.Addr.String)
}

func showRecords(records []CAA) string {
	return showList(sortedTexts(records), "and", func(text string) string { return text })
}

// sortedTexts undoes the resolver's shuffling of a record set.
func sortedTexts(records []CAA) []string {
	var texts []string
	for _, record := range records {
		texts = append(texts, record.String())
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// showChain returns "a, then b", and skips the middle of a long chain.
func showChain(names []string) string {
	var words []string
	for i, name := range names {
		if i < maxListed-1 || i == len(names)-1 {
			words = append(words, show(name))
		} else if i == maxListed-1 {
			words = append(words, fmt.Sprintf("%d more", len(names)-maxListed))
		}
	}
	return strings.Join(words, ", then ")
}

func plural[T any](items []T, one, many string) string {
	if len(items) == 1 {
		return one
	}
	return many
}
