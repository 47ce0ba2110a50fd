package tutorials_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tenure/tenure/libs/claim/claimtest"
)

func TestClaimTutorialIssuesNoInvoiceTwice(t *testing.T) {
	t.Parallel()
	p := openPage(t, "claim", "billing")
	p.env = []string{"BILLING_ETCD=" + claimtest.Start(t, claimtest.Config{}).Endpoints()[0]}

	a := p.run("./billing a")
	a.showsNextOutput()
	b := p.run("./billing b")
	b.showsNextOutput()

	// Freeze the primary just after an invoice, while it prepares the next one, as on the page.
	a.skipOutput()
	a.shows("issued invoice 5") // Any number matches.
	a.signal(syscall.SIGSTOP)
	b.showsNextOutput()
	a.signal(syscall.SIGCONT)
	a.showsNextOutput()

	b.signal(syscall.SIGINT)
	a.showsNextOutput()

	b.skipOutput()
	issued := map[string]bool{}
	for _, line := range slices.Concat(a.seen, b.seen) {
		if number, ok := strings.CutPrefix(line, "issued invoice "); ok {
			if issued[number] {
				t.Errorf("invoice %s was issued twice", number)
			}
			issued[number] = true
		}
	}
}
