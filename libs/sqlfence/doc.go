// Package sqlfence has PostgreSQL refuse the transactions of a name's former holders.
//
// A new holder calls [Raise] once, with its fencing token, and then runs each transaction through
// [Fence.Do]. This package works with database/sql and links no driver. Package pgxfence is the same
// for a pgx pool, and holders of one name may use either.
//
// # Guarantees
//
//  1. Once Raise has returned, no transaction with an older token for that name commits, at any
//     isolation level. So the new holder sees all that its predecessors will ever have written.
//  2. A holder's transactions run side by side. Each shares a lock on one row of the table
//     tenure_fences, which costs one extra round trip.
//  3. A frozen former holder cannot block Raise. Its new transactions are refused from Raise's first
//     statement on. Those that are open may finish until they are 100 ms old, and then Raise ends
//     their backends, whether they are idle or busy.
//  4. Raise ends only backends that it finds in a fenced transaction with the same name and an older
//     token. If anyone else has locked the fence's row, it waits.
//  5. Raise can be repeated with the same token, and can be interrupted anywhere. It holds no lock
//     and no connection between its statements, so a pool of one connection is enough.
//  6. When the context of Do ends, its transaction is rolled back and its place in the pool is freed,
//     even if the function has not returned. The error wraps the context's cause.
//
// # Privileges
//
// Holders need SELECT, INSERT, UPDATE and DELETE on tenure_fences. If that table is missing, Raise
// creates it; see [Schema]. To end a backend, the successor's role must be the role that the former
// holder logged in as, or a member of that role or of pg_signal_backend. Only a superuser can end a
// superuser's backend. Without that privilege Raise fails, and its error says what to grant.
//
// # Assumptions and limits
//
// A failover to an asynchronous replica, or a restore from a backup, can lose a raise, and so can
// deleting the fence's row. A former holder can then commit again, until its successor repeats Raise.
// The successor's own transactions fail with [ErrNotRaised] until it does.
//
// Only what goes through the function's transaction is fenced. The function must not commit it, roll
// it back or prepare it. The fence does not know about terms: a holder whose term is over can commit
// until a successor calls Raise.
//
// All holders must find the same tenure_fences on their search_path, and all tokens for one name must
// come from one source.
//
// PostgreSQL ends a backend by its process id, not by its transaction. If a former holder's transaction
// finishes just as Raise ends it, the next user of that connection gets a connection error.
//
// Raise needs a connection. It waits or fails while frozen processes hold all the connections of the
// server, or of a pooler that they share with the successor. Nothing is kept in a session, so
// transaction pooling, as in PgBouncer, is otherwise safe.
//
// Locking a row is a write, so even a read-only fenced transaction needs the primary.
package sqlfence
