package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const loopback = "127.0.0.1"

// An endpoint is a TCP port on loopback.
type endpoint int

func (e endpoint) port() string   { return strconv.Itoa(int(e)) }
func (e endpoint) String() string { return net.JoinHostPort(loopback, e.port()) }

// reservedPorts holds every port that any lab of this process has handed out.
var reservedPorts sync.Map

// reserve finds a free port for each endpoint. They are taken from below the
// kernel's ephemeral range, so that no outgoing connection can take one before
// its process listens, or while it restarts.
func reserve(endpoints ...*endpoint) error {
	const first, count, attempts = 12000, 20000, 100
next:
	for _, e := range endpoints {
		for range attempts {
			*e = endpoint(first + rand.IntN(count))
			if _, taken := reservedPorts.LoadOrStore(*e, true); taken {
				continue
			}
			if listener, err := net.Listen("tcp", e.String()); err == nil && listener.Close() == nil {
				continue next
			}
		}
		return errors.New("found no free port on " + loopback)
	}
	return nil
}

// listen listens on any free port until the lab is closed.
func (l *Lab) listen() (net.Listener, endpoint, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	if err != nil {
		return nil, 0, err
	}
	l.onClose(func() error {
		if err := listener.Close(); !errors.Is(err, net.ErrClosed) {
			return err
		}
		return nil
	})
	return listener, endpoint(listener.Addr().(*net.TCPAddr).Port), nil
}

// quiet drops what servers say about clients that were killed mid-request.
var quiet = log.New(io.Discard, "", 0)

// serve answers HTTP on the listener until the lab is closed.
func (l *Lab) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ErrorLog: quiet}
	l.onClose(server.Close)
	go server.Serve(listener) //nolint:errcheck // It always ends in an error, when closed.
}

// get returns the body of a 200 response.
func get(ctx context.Context, client *http.Client, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return body, nil
}

// answers checks that the URL answers with 200.
func answers(client *http.Client, url string) Check {
	return func(ctx context.Context) error {
		_, err := get(ctx, client, url)
		return err
	}
}
