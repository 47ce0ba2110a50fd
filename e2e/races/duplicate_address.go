package races

var duplicateAddress = Race{
	Name:  "duplicate-address",
	Story: "a second live instance starts with the first one's advertised address",
	Usual: "a plain Put",
	script: func(s *stage) {
		first := s.start("tso-1")
		s.awaitTimestamp(first)
		entry := s.entry(first)

		duplicate := s.launch("tso-2", "--advertise-listen-addr="+first.Address)
		campaigned := func() bool { return duplicate.Logged("campaigning") != "" }
		s.until("the duplicate campaigns or exits", func() bool { return duplicate.Exited() || campaigned() })
		s.damageIf(s.entry(first) != entry, "entry overwritten")
		s.damageIf(campaigned(), "the duplicate campaigned")

		if campaigned() {
			s.must(duplicate.Terminate(s.ctx))
		} else {
			s.require(duplicate.ExitCode() != 0 && duplicate.Logged("held by tso-1") != "",
				"the duplicate exited with status %d without naming the holder", duplicate.ExitCode())
			s.instead("the duplicate exited with status %d, naming tso-1", duplicate.ExitCode())
		}
		s.damageIf(s.entry(first) == 0, "entry deleted under its live owner")
		s.awaitTimestamp(first)
	},
}
