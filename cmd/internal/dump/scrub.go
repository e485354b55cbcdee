package dump

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	"github.com/go-json-experiment/json/jsontext"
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
type scrubber struct{ tokens *strings.Replacer }

func newScrubber(tokens []string) scrubber {
	// An HTTP-01 key starts with its token, and the first pair that matches wins.
	slices.SortFunc(tokens, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, token := range tokens {
		if len(token) >= minTokenLength {
			pairs = append(pairs, token, pseudonym(token))
		}
	}
	return scrubber{strings.NewReplacer(pairs...)}
}

func (s scrubber) text(text string) string {
	return finding.WithoutCredentials(s.tokens.Replace(text))
}

// encode returns a value as indented JSON, with every string in it scrubbed.
func (s scrubber) encode(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var scrubbed bytes.Buffer
	in, out := jsontext.NewDecoder(bytes.NewReader(encoded)), jsontext.NewEncoder(&scrubbed, jsontext.WithIndent("  "))
	for {
		token, err := in.ReadToken()
		if errors.Is(err, io.EOF) {
			return scrubbed.Bytes(), nil
		} else if err != nil {
			return nil, err
		}
		if token.Kind() == '"' {
			token = jsontext.String(s.text(token.String()))
		}
		if err := out.WriteToken(token); err != nil {
			return nil, err
		}
	}
}
