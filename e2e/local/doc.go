// Package local has the tests that run the built programs as processes on this
// machine.
package local
