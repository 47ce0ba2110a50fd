package races

import "github.com/tenure/tenure/e2e/harness"

var duplicateAddress = Race{
	Name:       "duplicate-address",
	Story:      "a second live instance starts with the first one's advertised address",
	Usual:      "a plain Put",
	script:     func(r *run) { startDuplicate(r, func(in harness.Instance) { r.awaitTimestamp(in) }) },
	scheduling: func(r *run) { startDuplicate(r, func(in harness.Instance) { r.awaitSetReplicas(in, 3) }) },
}

func startDuplicate(r *run, awaitService func(harness.Instance)) {
	first := r.startInstance(r.service + "-1")
	awaitService(first)
	entry := r.registration(first)

	// A second instance is misconfigured with the first one's address.
	duplicate := r.launchInstance(r.service+"-2", "--advertise-listen-addr="+first.Address)
	campaigned := duplicate.AwaitLogOrExit("campaigning")
	r.damageIf(r.registration(first) != entry, "entry overwritten")
	r.damageIf(campaigned, "the duplicate campaigned")

	// The duplicate goes away. The first instance must keep its entry, and go on serving.
	if campaigned {
		duplicate.Terminate()
	} else {
		r.Require(duplicate.ExitCode() != 0 && duplicate.Logged("held by "+first.Name) != "",
			"the duplicate exited with status %d without naming the holder", duplicate.ExitCode())
		r.instead("the duplicate exited with status %d, naming %s", duplicate.ExitCode(), first.Name)
	}
	r.damageIf(r.registration(first) == 0, "entry deleted under its live owner")
	awaitService(first)
	r.expectEvent(inProgram+"claim.acquire", "claim.refused", attrs{"holder": duplicate.Name, "held_by": first.Name})
}
