// Package holders is for those who operate claims, registries and elections. It shows who holds a name
// and who held it, and ends a tenure from outside. A [Journal] follows all the names under a prefix. A tenure is one
// claim, one term, or one ownership of a shard.
//
// # Guarantees
//
//  1. [Revoke] ends the tenure with the given token, and never a later one.
//  2. A revoked term becomes vacant, not released, so its successor waits until it would have expired.
//     Two primaries still never serve at once. The same goes for a shard.
//  3. A tenure's record is written in the transaction that begins it, and completed in the one that
//     releases it. Records are ordinary keys, so they outlive compaction and their holders.
//  4. Where the records do not show who held a name, [History] says [Unknown]. It never guesses.
//
// # Limits
//
// After a claim is revoked, etcd refuses its writes at once. But a successor can start before the
// holder has heard of it, so their work can overlap for a moment.
//
// Every term is recorded, and a claim if its holder sets claim.Config.History. A holder leaves no record
// if it was built with a release that has no history, or if its etcd user may not read and write the
// prefix KEY#history/. A key keeps at least its last 1,000 records, and a shard its last 10. A claim leaves no trace
// in its key, so the time between two claims is always unknown. So is the end of a holder that crashed while nobody
// waited for its name.
//
// All times are from the holders' wall clocks, and are as wrong as those. No guard rests on them. Like
// any read, what this package reports can be outdated when it arrives.
package holders
