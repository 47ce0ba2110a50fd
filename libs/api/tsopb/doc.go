// Package tsopb is the protocol of the timestamp service. Package tso is its client.
package tsopb
