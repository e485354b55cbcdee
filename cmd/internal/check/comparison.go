package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/certfence/certfence/cmd/internal/manifest"
)

// A comparison is the result of matching texts that may hold placeholders. The zero value is a match.
type comparison struct {
	// never is true if they differ however they are filled in.
	never bool
	// open is the text whose placeholder decides.
	open string
}

func allOf(conditions ...comparison) (all comparison) {
	for _, c := range conditions {
		if c.never {
			return c
		}
		all.open = cmp.Or(all.open, c.open)
	}
	return all
}

func anyOf(alternatives ...comparison) comparison {
	best := comparison{never: true}
	for _, c := range alternatives {
		if c == (comparison{}) || (best.never && !c.never) {
			best = c
		}
	}
	return best
}

func compare(a, b string) comparison {
	return decide(a == b, manifest.MayEqual(a, b), a, b)
}

func compareSuffix(text, suffix string) comparison {
	mayMatch := manifest.MayEqual(text, "${ANY}"+suffix)
	return decide(strings.HasSuffix(text, suffix), mayMatch, text, strings.TrimPrefix(suffix, "."))
}

func decide(matches, mayMatch bool, a, b string) comparison {
	open := cmp.Or(templated(a), templated(b))
	switch {
	case matches:
		return comparison{}
	case mayMatch && open != "":
		return comparison{open: open}
	default:
		return comparison{never: true}
	}
}

func compareLabels(selector *metav1.LabelSelector, set labels.Set) comparison {
	if selector == nil {
		return comparison{}
	}
	var conditions []comparison
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		c := compare(selector.MatchLabels[key], set[key])
		if !set.Has(key) {
			c = decide(false, true, key, "")
		}
		conditions = append(conditions, c)
	}
	for _, expression := range selector.MatchExpressions {
		alone := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{expression}}
		parsed, err := metav1.LabelSelectorAsSelector(alone)
		matches := err == nil && parsed.Matches(set)
		conditions = append(conditions, decide(matches, true, manifest.PlaceholderIn(expression), set[expression.Key]))
	}
	all := allOf(conditions...)
	// Label values cannot hold a placeholder, so the engine takes such a selector to match nothing.
	if all == (comparison{}) {
		all.open = manifest.PlaceholderIn(selector)
	}
	return all
}
