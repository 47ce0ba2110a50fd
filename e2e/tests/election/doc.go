// Package election tests the election controller as a process, on real API servers and with only
// the permissions in its generated role.
package election
