package races

var duplicateAddress = Race{
	Name:             "duplicate-address",
	Story:            "a second live instance starts with the first one's advertised address",
	UnguardedCode:    "a plain Put",
	script:           duplicateAddressScript,
	schedulingScript: duplicateAddressScript,
}

func duplicateAddressScript(r *run) {
	// A first instance registers its address, and serves.
	first := r.startInstance(r.service + "-1")
	r.awaitPrimary(first)
	entry := r.entryRevision(first)

	// A second instance is misconfigured with the first one's address.
	duplicate := r.startInstanceNoWait(r.service+"-2", "--advertise-listen-addr="+first.Address)
	campaigned := duplicate.AwaitLogOrExit("campaigning")
	r.damageIf(r.entryRevision(first) != entry, "entry overwritten")
	r.damageIf(campaigned, "the duplicate campaigned")

	// The duplicate goes away. The first instance must keep its entry, and go on serving.
	if campaigned {
		duplicate.Terminate()
	} else {
		r.Require(duplicate.ExitCode() != 0 && duplicate.Logged("held by "+first.Name) != "",
			"the duplicate exited with status %d without naming the holder", duplicate.ExitCode())
		r.otherwiseSafe("the duplicate exited with status %d, naming %s", duplicate.ExitCode(), first.Name)
	}
	r.damageIf(r.entryRevision(first) == 0, "entry deleted under its live owner")
	r.awaitPrimary(first)
	r.expectEvent(inProgram+"claim.acquire", "claim.refused", attrs{"holder": duplicate.Name, "held_by": first.Name})
}
