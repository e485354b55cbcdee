package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^a-z0-9 -]`)
)

func TestTheManualsLinksResolve(t *testing.T) {
	t.Chdir("../..")
	top, _ := filepath.Glob("*.md")
	manual, _ := filepath.Glob("docs/*.md")
	if len(top) == 0 || len(manual) == 0 {
		t.Fatal("there are no pages")
	}
	for _, page := range append(top, manual...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), match[1]), match[2]
			if match[1] == "" {
				target = page
			}
			if _, err := os.Stat(target); err != nil || (anchor != "" && !slices.Contains(anchors(target), anchor)) {
				t.Errorf("%s: %s leads nowhere", page, match[0])
			}
		}
	}
}

// anchors returns those that GitHub makes of a page's headings.
func anchors(page string) (names []string) {
	text, _ := os.ReadFile(page)
	for _, match := range heading.FindAllStringSubmatch(string(text), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}
