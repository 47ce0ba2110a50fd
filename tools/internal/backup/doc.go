// Package backup saves a snapshot of etcd, and makes a data directory from one.
//
// etcd's own restore takes every key, and the revision, back to the time of the snapshot. Tokens and
// timestamps would then repeat, and the guard of each holder that the snapshot shows would pass again.
//
// # Guarantees
//
//  1. [Save] leaves either a file that it has read back and verified, or none. It replaces no file.
//  2. [Restore] leaves either a whole data directory, or none. It replaces no data, and refuses a
//     file whose checksum is wrong.
//  3. In that directory no lease, claim, term or shard is held. A successor waits one term length,
//     as it does after a revocation.
//  4. Its revision is larger than any that the lost cluster reached, and so is every later token.
//     That includes a cluster that was itself restored, from this file or from any other.
//
// # Assumptions
//
// The revision is set to the number of microseconds since 1970, so guarantee 4 needs no record of earlier
// restores. It assumes that etcd makes fewer than a million writes a second, and that this machine's clock
// plus [Target.Margin] is later than the same sum was at any earlier restore.
package backup
