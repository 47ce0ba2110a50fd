package soak

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/tenure/tenure/e2e/harness/load"
)

// A link is the network between one pod and the API server. It records the pod's writes, and can be cut.
type link struct {
	pod    string
	next   http.RoundTripper
	writes *writeHistory // nil if the pod has no fence
	gate   sync.RWMutex  // locked while the link is cut
}

// cut holds back requests and replies until heal is called.
func (l *link) cut()  { l.gate.Lock() }
func (l *link) heal() { l.gate.Unlock() }

func (l *link) awaitHealed() {
	l.gate.RLock()
	l.gate.RUnlock() //nolint:staticcheck // It only waits.
}

// RoundTrip delivers a write even if its sender has given up or died meanwhile, as a network can.
func (l *link) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		req = req.WithContext(context.WithoutCancel(req.Context()))
		if req.Body != nil {
			body, err := io.ReadAll(req.Body)
			if err != nil {
				return nil, err
			}
			req.Body = io.NopCloser(bytes.NewReader(body))
		}
	}
	l.awaitHealed()
	sent := time.Now()
	resp, err := l.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if l.writes != nil {
		l.writes.addRequest(l.pod, req, resp.StatusCode, load.Interval{From: sent, To: time.Now()})
	}
	l.awaitHealed()
	resp.Body = gatedBody{resp.Body, l}
	return resp, nil
}

// A gatedBody holds back the events of a watch while its link is cut.
type gatedBody struct {
	io.ReadCloser
	link *link
}

func (b gatedBody) Read(p []byte) (int, error) {
	defer b.link.awaitHealed()
	return b.ReadCloser.Read(p)
}
