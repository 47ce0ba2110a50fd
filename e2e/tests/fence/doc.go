// Package fence tests "tenure fence" and fenced candidates against API servers that lag, stop watching
// Leases, restart, or are too old.
package fence
