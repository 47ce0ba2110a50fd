package tso

import (
	"time"

	"github.com/tenure/tenure/libs/api/tso"
)

const (
	// burst is how much unused time can be saved up. It makes up for timers that fire late.
	burst = 10 * time.Millisecond
	// overdraft is how much time small requests may use before it has passed.
	overdraft = 10 * time.Millisecond
	// smallCount is the largest small request. It is above the batches that
	// clients form from single calls.
	smallCount = tso.MaxCount / 16
)

// A pace lets requests use up timestamps no faster than time passes. Each
// millisecond that is begun early, because the last one's counter is full, costs a
// millisecond of real time. So requests add at most burst plus overdraft to the
// lead over the clock, and a lead that has another cause costs nothing.
//
// It has no clock and no lock.
type pace struct {
	paidUntil time.Time // the real time that has been spent
}

// admit spends a millisecond on a request, or says how long until it can. Only a
// small request is admitted out of turn: large ones fill a millisecond each, so
// every small one would otherwise wait behind them all.
func (p *pace) admit(now time.Time, count uint32, hasTurn bool) (delay time.Duration, ok bool) {
	debt := max(p.paidUntil.Sub(now), -burst) + time.Millisecond
	if ok = (hasTurn && debt <= 0) || (count <= smallCount && debt <= overdraft); !ok {
		return debt, false
	}
	p.paidUntil = now.Add(debt)
	return 0, true
}
