// Package protocol is the fence itself, for any driver.
//
// A name has one row, and for the length of a raise one more for each successor. A transaction locks
// its holder's row FOR SHARE, provided that the name has no newer row. A successor first commits its
// own row, which no former holder can delay, and from then on their new transactions are refused. Then
// it deletes the older rows, which it can only do once nobody has them locked.
//
// Updating a single row would be as safe, but could wait for ever: PostgreSQL lets a new FOR SHARE
// overtake a waiting UPDATE.
//
// A transaction that passes the guard has a snapshot with its own row and no newer one. So every
// successor commits its row later, then sees this row, and does not finish until it is deleted. Either
// the deletion comes after the transaction's end, or it came first and the lock fails.
package protocol

import "fmt"

// Schema creates the table.
const Schema = `CREATE TABLE IF NOT EXISTS tenure_fences (
	name  text   NOT NULL,
	token bigint NOT NULL,
	id    bigint NOT NULL UNIQUE,
	PRIMARY KEY (name, token)
)`

// Each statement of a raise commits by itself, so that a frozen successor holds no lock.
// In all of them $1 is the name and $2 the token.
const (
	insertOwn = `INSERT INTO tenure_fences (name, token, id) SELECT $1::text, $2::bigint, $3::bigint
		WHERE NOT EXISTS (SELECT FROM tenure_fences WHERE name = $1 AND token > $2) ON CONFLICT DO NOTHING`

	deleteOlder = `DELETE FROM tenure_fences WHERE id IN
		(SELECT id FROM tenure_fences WHERE name = $1 AND token < $2 FOR UPDATE SKIP LOCKED)`

	readRows = `SELECT coalesce(min(token), 0), coalesce(max(token), 0), coalesce(max(id) FILTER (WHERE token = $2), 0)
		FROM tenure_fences WHERE name = $1`

	// endFormer ends the backends that carry the id of an older row, and whose transactions are $3 ms old.
	// A role may not be able to see that age, so $4 stands in for it: the raise has waited that long.
	// The call is in the aggregate because only that is sure to be evaluated after all the conditions.
	endFormer = `SELECT count(*) FILTER (WHERE pg_terminate_backend(l.pid))
		FROM tenure_fences f
		JOIN pg_locks l ON l.locktype = 'advisory' AND l.objsubid = 1 AND ((l.classid::bigint << 32) | l.objid::bigint) = f.id
		JOIN pg_stat_activity a ON a.pid = l.pid AND a.datname = current_database()
		WHERE f.name = $1 AND f.token < $2
			AND (a.xact_start < clock_timestamp() - $3::bigint * interval '1 ms' OR $4::boolean)`
)

// guard returns the first statement of a fenced transaction, which selects one row if the transaction
// may go on. It has no parameters, so that drivers send it in one round trip and prepare nothing.
//
// PostgreSQL does not list who has locked a row. So the transaction also takes an advisory lock on the
// row's random id, which excludes nobody, but shows in pg_locks.
func guard(id int64, readOnly bool) string {
	then := ""
	if readOnly {
		// A transaction that begins as read-only may not lock a row.
		then = ", set_config('transaction_read_only', 'on', true)"
	}
	return fmt.Sprintf(`SELECT pg_try_advisory_xact_lock_shared(id)%s FROM (SELECT id FROM tenure_fences own WHERE id = %d`+
		` AND NOT EXISTS (SELECT FROM tenure_fences WHERE name = own.name AND token > own.token) FOR SHARE) locked`, then, id)
}
