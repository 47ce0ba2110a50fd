// Command scheduling places the replicas of regions on stores.
package main

import (
	"github.com/tenure/tenure/services/host"
	"github.com/tenure/tenure/services/scheduling"
)

func main() { host.Main(scheduling.Spec()) }
