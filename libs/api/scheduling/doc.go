// Package scheduling is the client of Tenure's Scheduling service: a [Client] for
// look-ups and administration, and a [Reporter] for each store.
//
// # Guarantees
//
// Both find the primary from any instance, follow it through handovers, crashes
// and freezes, and keep to the cluster that answered first.
//
// A store that has heard from a primary obeys nothing from an earlier one. The
// reporter compares tokens and calls [Store.Obey] in one goroutine, so a command
// that passed cannot still be running when a successor's begins.
//
// A store counts its replicas for a drain only after the primary has asked, so the
// count is never older than the drain.
//
// # Limits
//
// The newest token lives in memory. To keep it over a restart, a store saves it
// with the effect of each command, and passes it as [ReporterConfig.Token].
//
// Tokens order primaries, not commands. A command can arrive late or twice, and
// a store that has not heard from the successor still obeys the former primary.
// The region's epoch guards against both, and only the store can compare it in
// the same step as the change.
//
// A look-up returns what a region's leader last reported, which may be out of date.
package scheduling
