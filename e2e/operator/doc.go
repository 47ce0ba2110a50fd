// Package operator holds the tests that run the operator as a process, on a real API
// server and with no more rights than its generated role gives.
package operator
