package lab

import (
	"context"
	"errors"
)

// A Fault is a way to unseat a primary.
type Fault struct {
	Name string
	// Clean means that the primary releases its term.
	Clean bool

	apply func(Instance, context.Context) error
	undo  func(*Process) error
}

// The faults that [Service.Unseat] can apply.
var (
	Handover  = Fault{Name: "handover", Clean: true, apply: func(in Instance, ctx context.Context) error { return in.Handover(ctx, "") }}
	Terminate = Fault{Name: "SIGTERM", Clean: true, apply: Instance.Terminate}
	Kill      = Fault{Name: "kill -9", apply: func(in Instance, _ context.Context) error { in.Kill(); return nil }}
	Freeze    = Fault{Name: "freeze", apply: func(in Instance, _ context.Context) error { return in.Freeze() }, undo: (*Process).Resume}
)

// Unseat applies a fault to the primary, waits for a successor and then calls
// settled. Afterwards it resumes or replaces the former primary.
func (s *Service) Unseat(ctx context.Context, fault Fault, settled func() error) (former, next Instance, err error) {
	if former, err = s.Primary(ctx); err != nil {
		return former, next, err
	}
	if err = fault.apply(former, ctx); err != nil {
		return former, next, err
	}
	if next, err = s.Primary(ctx, former); err == nil {
		err = settled()
	}
	if fault.undo != nil {
		err = errors.Join(err, fault.undo(former.Process))
	}
	if err == nil && former.Exited() {
		_, err = s.Add(ctx)
	}
	return former, next, err
}
