// Command sequence runs one instance of the service of that name.
package main

import (
	"github.com/tenure/tenure/services/example"
	"github.com/tenure/tenure/services/host"
)

func main() { host.Main(example.Spec()) }
