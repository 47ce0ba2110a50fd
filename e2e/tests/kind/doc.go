// Package kind tests the platform and runs every race on a kind cluster. Its tests have
// the build tag "kind": run them with "make e2e".
package kind
