package tutorials_test

import (
	"syscall"
	"testing"
)

func TestCandidateTutorialLetsTheOldestLiveVersionLead(t *testing.T) {
	t.Parallel()
	p := openPage(t, "candidate", "reports")
	p.startAPIServer("reports", "deploy/crds/tenure.example.com_leasecandidates.yaml")
	p.run("go run ./operators/cmd/election-controller --namespace reports")

	newer := p.run("./reports new 1.1.0")
	newer.showsNextOutput()

	older := p.run("./reports old 1.0.0")
	newer.showsNextOutput()
	older.showsNextOutput()

	older.signal(syscall.SIGSTOP)
	newer.showsNextOutput()
	older.signal(syscall.SIGCONT)
	older.showsNextOutput()

	older.signal(syscall.SIGINT)
	newer.showsNextOutput()
}
