// Package testkit has the few assertions that this module's tests share.
package testkit

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// waitLimit bounds every wait. It only decides how soon a hung test fails.
const waitLimit = time.Minute

// Context ends with the test, or when the test has hung.
func Context(tb testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(tb.Context(), 2*waitLimit)
	tb.Cleanup(cancel)
	return ctx
}

// Logger writes to the test's output.
func Logger(tb testing.TB) *slog.Logger { return slog.New(slog.NewTextHandler(tb.Output(), nil)) }

// OK fails the test on an error.
func OK(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Is fails the test unless err wraps want.
func Is(tb testing.TB, err, want error) {
	tb.Helper()
	if !errors.Is(err, want) {
		tb.Fatalf("got error %v, want %v", err, want)
	}
}

// Next receives from ch.
func Next[T any](tb testing.TB, ch <-chan T) T {
	tb.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(waitLimit):
		tb.Fatal("nothing arrived")
		panic("unreachable")
	}
}

// Eventually waits for cond.
func Eventually(tb testing.TB, what string, cond func() bool) {
	tb.Helper()
	for start := time.Now(); !cond(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > waitLimit {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Go runs fn, and delivers its result. The test waits for fn at its end.
func Go(tb testing.TB, fn func() error) <-chan error {
	result, done := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(done)
		result <- fn()
	}()
	tb.Cleanup(func() { <-done })
	return result
}

// Value returns the value of key, or "" if it is absent.
func Value(tb testing.TB, client *clientv3.Client, key string) string {
	tb.Helper()
	resp, err := client.Get(Context(tb), key)
	OK(tb, err)
	if len(resp.Kvs) == 0 {
		return ""
	}
	return string(resp.Kvs[0].Value)
}

// Put writes key from outside any claim, and returns the revision.
func Put(tb testing.TB, client *clientv3.Client, key, value string, opts ...clientv3.OpOption) int64 {
	tb.Helper()
	resp, err := client.Put(Context(tb), key, value, opts...)
	OK(tb, err)
	return resp.Header.Revision
}

// Delete deletes key from outside any claim.
func Delete(tb testing.TB, client *clientv3.Client, key string, opts ...clientv3.OpOption) {
	tb.Helper()
	_, err := client.Delete(Context(tb), key, opts...)
	OK(tb, err)
}

// Advance raises the revision by more than the background writer does during a test.
func Advance(tb testing.TB, client *clientv3.Client) {
	tb.Helper()
	for range 1500 {
		Put(tb, client, "/advance", "")
	}
}
