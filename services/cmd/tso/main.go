// Command tso serves timestamps that are unique and increase in real-time order.
package main

import (
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/tso"
)

func main() { host.Main(tso.Spec()) }
