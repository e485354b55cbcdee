package admit

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

const (
	// maxReviewBytes holds two of the API server's largest objects, and the envelope.
	maxReviewBytes = 7 << 20
	// maxPooledBytes keeps one huge review from pinning its buffer.
	maxPooledBytes = 64 << 10
)

// The decoder is Go's encoding/json/v2, which the standard library has only as an experiment.
// With v1, decoding takes longer than all the rest of an admission. The API server
// has already validated the text, so these options skip doing that again.
var alreadyValid = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// decode reports whether there is something to evaluate.
func (a *admission) decode(in *http.Request) bool {
	body := buffers.Get().(*bytes.Buffer)
	defer func() {
		clear(body.Bytes()) // a Secret's review has private keys
		body.Reset()
		if body.Cap() <= maxPooledBytes {
			buffers.Put(body)
		}
	}()
	_, err := body.ReadFrom(http.MaxBytesReader(nil, in.Body, maxReviewBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		a.failOpen(metrics.Oversized, fmt.Sprintf("the review is larger than %d bytes", maxReviewBytes))
		return false
	}
	var decoded review
	if err == nil {
		// The UID, kind and operation come first, so they are known even if the object is faulty.
		err = json.Unmarshal(body.Bytes(), &decoded, alreadyValid)
	}
	a.request = decoded.Request
	if a.request != nil {
		a.response.UID = a.UID
		if a.Operation != "" && a.guarded() == "" {
			return false
		}
	}
	if err == nil && (a.request == nil || a.lacksObject()) {
		err = errors.New("it has no object")
	}
	if err == nil && a.guarded() == cluster.Secret {
		err = json.Unmarshal(body.Bytes(), &a.secret, alreadyValid)
	}
	if err != nil {
		a.failOpen(metrics.Malformed, "the review is malformed"+a.quotable(err))
	}
	return err == nil
}

// quotable returns nothing if the review may be a Secret's, since a decoder's error can quote its input.
func (a *admission) quotable(err error) string {
	if a.request == nil || a.guarded() == "" || a.guarded() == cluster.Secret {
		return ""
	}
	return ": " + err.Error()
}
