package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admission/v1"
)

const (
	connections = 16
	// Many short rounds keep the servers' turns close together in time.
	loadRounds  = 15
	roundLength = time.Second
)

// A load is one review, sent over and over to one server.
type load struct {
	address, path string
	tls           *tls.Config
	review        []byte
	allowed       bool

	// Each round adds to these.
	perSecond, p99Millis []float64
}

func (l *load) round(ctx context.Context) error {
	latencies := make([][]time.Duration, connections)
	ctx, cancel := context.WithTimeout(ctx, roundLength)
	defer cancel()
	var group errgroup.Group
	for i := range connections {
		group.Go(func() (err error) {
			latencies[i], err = l.drive(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	all := slices.Concat(latencies...)
	if len(all) == 0 {
		return fmt.Errorf("%s gave no answer", l.address)
	}
	l.perSecond = append(l.perSecond, float64(len(all))/roundLength.Seconds())
	l.p99Millis = append(l.p99Millis, millis(quantile(all, 0.99)))
	return nil
}

// drive writes its own requests, because http.Client would take much of the
// two cores from the servers.
func (l *load) drive(ctx context.Context) (latencies []time.Duration, err error) {
	conn, err := tls.Dial("tcp", l.address, l.tls)
	if err != nil {
		return nil, err
	}
	defer conn.Close() //nolint:errcheck // Every answer has been read.
	request := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", l.path, l.address, len(l.review), l.review)
	replies := bufio.NewReader(conn)
	var body bytes.Buffer
	var checked []byte
	for ctx.Err() == nil {
		sent := time.Now()
		if err := exchange(conn, request, replies, &body); err != nil {
			return nil, err
		}
		latencies = append(latencies, time.Since(sent))
		if !bytes.Equal(body.Bytes(), checked) {
			if err := l.check(body.Bytes()); err != nil {
				return nil, err
			}
			checked = bytes.Clone(body.Bytes())
		}
	}
	return latencies, nil
}

func exchange(conn *tls.Conn, request []byte, replies *bufio.Reader, body *bytes.Buffer) error {
	if err := conn.SetDeadline(time.Now().Add(10 * time.Second)); err != nil {
		return err
	}
	if _, err := conn.Write(request); err != nil {
		return err
	}
	reply, err := http.ReadResponse(replies, nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	body.Reset()
	_, err = body.ReadFrom(reply.Body)
	return err
}

// check takes a warning for a wrong answer, since failing open would be a cheap way to allow.
func (l *load) check(body []byte) error {
	var review admissionv1.AdmissionReview
	err := json.Unmarshal(body, &review)
	if r := review.Response; err != nil || r == nil || r.UID == "" || r.Allowed != l.allowed || len(r.Warnings) > 0 ||
		!r.Allowed && !bytes.Contains(body, []byte("GatewayNotFound")) {
		return fmt.Errorf("%s answered %s, want allowed: %t", l.address, body, l.allowed)
	}
	return nil
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }
