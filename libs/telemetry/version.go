package telemetry

import "runtime/debug"

// version is set by the linker, because the go command records no version for a workspace build.
var version string

// Version returns the version of the running program, for [Config] and for --version.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
