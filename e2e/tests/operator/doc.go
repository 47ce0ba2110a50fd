// Package operator tests the DisaggregatedSet operator as a process, on a real API server and with
// only the permissions in its generated role.
package operator
