// Package host runs a gRPC service whose instances elect a primary. It works for any service.
//
// A program gives [Main] a [Spec]. The host then validates the settings, registers the advertised
// address, and only then serves and campaigns. It calls the service's Lead once in each term.
//
// # Guarantees
//
//   - An instance whose address is registered by a live instance fails with an error that names the
//     holder. It never campaigns.
//   - If the registration expires, the host registers again. If another instance has taken the
//     address meanwhile, the host steps down and fails.
//   - On shutdown a primary releases its term first, answers "not leader" with the successor's
//     address for half a second, and then closes and deregisters.
//   - If the service's keys are deleted or etcd's revision goes back while a host is running, the
//     host confirms that with a second read, and then stops instead of starting with empty state.
//   - An instance reports itself as the primary only during its own term. It reports another
//     instance only while etcd is reachable and accepts writes. Otherwise it reports no primary and
//     says why, so that clients ask another instance.
//   - If a step that the primary runs with [Instance.Essential] fails, the primary reports the
//     reason, and hands over if another instance might be able to serve.
//
// The limits of packages registry and election apply. The host authenticates clients only by mutual
// TLS. Unless --admins or --stores is set, any client may call any method: see [Access].
//
// # Keys
//
// The host uses the keys "id", "primary" and "instances/HOST:PORT" under PREFIX/SERVICE/. The
// service may use any other key there. Package hostkeys in libs/api defines the layout.
package host
