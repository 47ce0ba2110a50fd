package telemetry

import "runtime/debug"

// version is set by the linker. The go command knows none for a build in a workspace.
var version string

// Version returns the running program's, for [Config] and for --version.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
