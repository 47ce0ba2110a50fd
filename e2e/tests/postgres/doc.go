// Package postgres tests a fleet of shards that writes to a real PostgreSQL. It needs the build tag
// postgres; "make test-postgres" runs it.
package postgres
