//go:build soak

package soak

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"

	"github.com/certfence/certfence/test/lab"
)

type sample struct{ heap, goroutines, admissions float64 }

// measure reads the heap from the profiler, which collects garbage first. By
// the time of a scrape, there would be more.
func measure(ctx context.Context, certfence *lab.Certfence, profiler string) (sample, error) {
	// It takes two collections to empty a sync.Pool.
	if _, err := liveHeap(ctx, profiler); err != nil {
		return sample{}, err
	}
	heap, err := liveHeap(ctx, profiler)
	if err != nil {
		return sample{}, err
	}
	metrics, err := certfence.Metrics(ctx)
	return sample{
		heap:       heap,
		goroutines: metrics.Sum("go_goroutines", nil),
		admissions: metrics.Sum("certfence_admission_duration_seconds_count", nil),
	}, err
}

var heapAlloc = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)

func liveHeap(ctx context.Context, profiler string) (bytes float64, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+profiler+"/debug/pprof/heap?gc=1&debug=1", http.NoBody)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	match := heapAlloc.FindSubmatch(profile)
	if match == nil {
		return 0, fmt.Errorf("GET %s: %s, with no HeapAlloc", request.URL, response.Status)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
