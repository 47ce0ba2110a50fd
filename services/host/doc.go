// Package host runs an elected gRPC service, and knows no particular one.
//
// A program gives [Main] a [Spec]. The host then validates the settings,
// registers the advertised address, and only then serves and campaigns. It calls
// the service's Lead once in each term.
//
// # Guarantees
//
//   - A duplicate of a live instance fails, naming the holder, and never campaigns.
//   - A lapsed registration is claimed again. If another instance has taken it,
//     the host steps down and fails.
//   - On shutdown a primary releases its term first, answers "not leader" with the
//     successor's address for half a second, and then closes and deregisters.
//   - If the service's keys are deleted, or etcd's revision goes back, under a
//     running host, it stops instead of starting afresh. It confirms that first.
//   - An instance names itself as the primary only during its own term, and names
//     another only while etcd answers it and takes writes. Otherwise it names
//     nobody and says why, so that clients ask another instance.
//   - A primary whose [Instance.Essential] step fails says why, and hands over if
//     another instance might do better.
//
// The limits of packages registry and election apply. The host authenticates
// clients only by mutual TLS, and any client may call any method.
//
// # Keys
//
// Under PREFIX/SERVICE/ the host has id, primary and instances/HOST:PORT. Other
// names there are the service's.
package host
