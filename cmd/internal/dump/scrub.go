package dump

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/finding"
)

const (
	redacted = "redacted"
	// minTokenLength keeps a made-up token such as "x" from being replaced inside every word.
	minTokenLength = 8
)

// pseudonym stands for an ACME token or key. Equal values stay equal, so a TXT record still matches its Challenge.
func pseudonym(value string) string {
	if value == "" || strings.HasPrefix(value, redacted+"-") {
		return value
	}
	sum := sha256.Sum256([]byte(value))
	return fmt.Sprintf("%s-%x", redacted, sum[:6])
}

// tokensOf returns the ACME tokens and keys in the objects.
func tokensOf(objects []client.Object) (tokens []string) {
	for _, object := range objects {
		switch o := object.(type) {
		case *cmacme.Challenge:
			tokens = append(tokens, o.Spec.Token, o.Spec.Key)
		case *cmacme.Order:
			for _, authorization := range o.Status.Authorizations {
				for _, challenge := range authorization.Challenges {
					tokens = append(tokens, challenge.Token)
				}
			}
		}
	}
	return tokens
}

// A scrubber removes credentials from any text, such as a status that quotes a URL.
type scrubber struct {
	known  sets.Set[string]
	tokens *strings.Replacer
}

func newScrubber(tokens []string) scrubber {
	// An HTTP-01 key starts with its token, and the first pair that matches wins.
	slices.SortFunc(tokens, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, token := range tokens {
		if len(token) >= minTokenLength {
			pairs = append(pairs, token, pseudonym(token))
		}
	}
	return scrubber{sets.New(tokens...), strings.NewReplacer(pairs...)}
}

func (s scrubber) text(text string) string {
	return finding.WithoutCredentials(s.tokens.Replace(text))
}

// value scrubs every string in an unstructured value, in place.
func (s scrubber) value(value any) any {
	switch v := value.(type) {
	case string:
		return s.text(v)
	case []any:
		for i := range v {
			v[i] = s.value(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = s.value(v[key])
		}
	}
	return value
}

// record scrubs a TXT record, which may be a Challenge's key of any length.
func (s scrubber) record(text string) string {
	if s.known.Has(text) {
		return pseudonym(text)
	}
	return s.text(text)
}
