// Package coordinated holds the tests that run the election controller as a process, on
// real API servers and with no more rights than its generated role gives.
package coordinated
