package harness

import "github.com/tenure/tenure/libs/sqlfence/pgtest"

// StartPostgres starts a PostgreSQL server that stops when the scope closes, and returns a superuser's
// connection string. Only processes on this machine can reach it. A test that calls it needs the build
// tag postgres.
func (s *Scope) StartPostgres() (url string) {
	server, err := pgtest.Start(s.Ctx)
	s.Must(err)
	s.Defer(func() { s.Must(server.Close()) })
	return server.URL("postgres", "postgres")
}
