package races

var duplicateAddress = Race{
	Name:       "duplicate-address",
	Story:      "a second live instance starts with the first one's advertised address",
	Usual:      "a plain Put",
	script:     func(s *stage) { duplicate(s, func(a actor) { s.awaitTimestamp(a) }) },
	scheduling: func(s *stage) { duplicate(s, func(a actor) { s.awaitReplicasSet(a, 3) }) },
}

func duplicate(s *stage, awaitService func(actor)) {
	first := s.start(s.service + "-1")
	awaitService(first)
	entry := s.entry(first)

	duplicate := s.launch(s.service+"-2", "--advertise-listen-addr="+first.Address)
	campaigned := func() bool { return duplicate.Logged("campaigning") != "" }
	s.until("the duplicate campaigns or exits", func() bool { return duplicate.Exited() || campaigned() })
	s.damageIf(s.entry(first) != entry, "entry overwritten")
	s.damageIf(campaigned(), "the duplicate campaigned")

	if campaigned() {
		s.must(duplicate.Terminate(s.ctx))
	} else {
		s.require(duplicate.ExitCode() != 0 && duplicate.Logged("held by "+first.Name) != "",
			"the duplicate exited with status %d without naming the holder", duplicate.ExitCode())
		s.instead("the duplicate exited with status %d, naming %s", duplicate.ExitCode(), first.Name)
	}
	s.damageIf(s.entry(first) == 0, "entry deleted under its live owner")
	awaitService(first)
	s.traced(inProgram+"claim.acquire", "claim.refused", facts{"holder": duplicate.Name, "held_by": first.Name})
}
