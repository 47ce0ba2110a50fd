// Package hostkeys is the layout of the etcd keys that the service host writes and that the tenure
// command reads. Every key is relative to the deployment's prefix, which is /tenure/ by default:
//
//	SERVICE/id                   the cluster id
//	SERVICE/primary              the election's pulse
//	SERVICE/instances/HOST:PORT  the registry entry of one instance
//	SERVICE/...                  any other key belongs to the service itself
//	run/NAME/primary             the election of "tenure run NAME"
//	run/NAME/last-success        when that job's last successful run began
//	run/NAME/transfer            a claim that asks its holder to hand over
//	run/NAME/fleet/...           the shards of "tenure run NAME --shards"
//	membership/...               the records of etcd joins (package membership in libs/claim)
//
// The layout is a stored format, so it does not change between releases.
package hostkeys

import (
	"fmt"
	"net/url"
	"strings"
)

const (
	primary   = "primary"
	instances = "instances"

	// No service may have one of these names.
	runFolder        = "run"
	membershipFolder = "membership"
)

// Key returns the key of a value that a service stores under the given name.
func Key(service, name string) string { return service + "/" + name }

// ClusterID returns the key that holds a service's cluster id.
func ClusterID(service string) string { return Key(service, "id") }

// Primary returns the key of a service's election.
func Primary(service string) string { return Key(service, primary) }

// Instances returns the prefix of a service's registry, without a trailing slash.
func Instances(service string) string { return Key(service, instances) }

// RunService returns the service name under which "tenure run NAME" holds its election.
func RunService(name string) string { return runFolder + "/" + url.PathEscape(name) }

// LastSuccess returns the key of a job's last successful run. The service is from [RunService].
func LastSuccess(service string) string { return Key(service, "last-success") }

// TransferRequest returns the key that asks a job's holder to hand over. The service is from [RunService].
func TransferRequest(service string) string { return Key(service, "transfer") }

// Fleet returns the prefix of a job's shards, without a trailing slash. The service is from [RunService].
func Fleet(service string) string { return Key(service, "fleet") }

// ServiceOf returns the service that an election key or a registry entry belongs to. It returns
// false for any other key.
func ServiceOf(key string) (service string, ok bool) {
	if service, ok := strings.CutSuffix(key, "/"+primary); ok && !strings.HasPrefix(key, membershipFolder+"/") {
		return service, true
	}
	if service, _, ok := strings.Cut(key, "/"+instances+"/"); ok && service != runFolder {
		return service, true
	}
	return "", false
}

// ValidateService returns an error if the keys of a service with this name could collide with
// other keys in the layout.
func ValidateService(name string) error {
	if name == "" || name == runFolder || name == membershipFolder || strings.Contains(name, "/") {
		return fmt.Errorf("a service cannot be named %q: the name must not be empty, contain a slash, or be %q or %q", name, membershipFolder, runFolder)
	}
	return nil
}
