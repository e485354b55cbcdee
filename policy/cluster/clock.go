package cluster

import (
	"net/http"
	"sync/atomic"
	"time"
)

// clockTolerance covers the Date header's whole seconds, and a response's time in transit.
const clockTolerance = 5 * time.Second

// A Clock follows an API server's, by the Date of its responses. Until it has seen one, it is the local clock.
type Clock struct{ offset atomic.Int64 }

// Now returns the time at the API server.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())) }

// Wrap is for rest.Config's method of the same name.
func (c *Clock) Wrap(next http.RoundTripper) http.RoundTripper { return clockReader{next, c} }

type clockReader struct {
	next  http.RoundTripper
	clock *Clock
}

func (r clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		offset := time.Until(date)
		if offset.Abs() < clockTolerance {
			offset = 0
		}
		r.clock.offset.Store(int64(offset))
	}
	return response, nil
}
