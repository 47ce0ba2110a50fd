// Command sequence is the service of docs/start/template.md.
package main

import (
	"github.com/tenure/tenure/services/example"
	"github.com/tenure/tenure/services/host"
)

func main() { host.Main(example.Spec()) }
