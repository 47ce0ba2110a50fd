package lab

import (
	"context"
	"errors"
	"log/slog"

	"github.com/tenure/tenure/e2e/simulator"
	"github.com/tenure/tenure/libs/api/scheduling"
	"github.com/tenure/tenure/libs/api/schedulingpb"
)

// A Storage is the Scheduling service, a client of it, and simulated stores.
type Storage struct {
	*Service
	Client *scheduling.Client
	Fleet  *simulator.Fleet
}

// StartStorage starts n instances and a world's stores, and waits until the primary
// schedules. The stores run until the lab is closed.
func (l *Lab) StartStorage(ctx context.Context, n int, settings *schedulingpb.Settings, world simulator.Config, flags ...string) (*Storage, error) {
	w, err := simulator.New(world)
	if err != nil {
		return nil, err
	}
	s := &Storage{}
	if s.Service, err = l.Start(ctx, "scheduling", n, flags...); err != nil {
		return nil, err
	}
	if s.Client, err = scheduling.New(scheduling.Config{Endpoints: s.Endpoints()}); err != nil {
		return nil, err
	}
	l.Defer(s.Client.Close)
	if _, err := s.Client.UpdateSettings(ctx, settings); err != nil {
		return nil, err
	}
	s.Fleet = simulator.Launch(context.WithoutCancel(ctx), w, s.Client, slog.New(slog.DiscardHandler))
	l.Defer(s.Fleet.Close)
	return s, s.AwaitMoves(ctx, "the primary schedules", func([]*schedulingpb.Move) bool { return true })
}

// AwaitMoves waits until the primary schedules, and cond holds for its moves.
func (s *Storage) AwaitMoves(ctx context.Context, what string, cond func([]*schedulingpb.Move) bool) error {
	var failed error
	err := Until(ctx, what, func() bool {
		var resp *schedulingpb.ListMovesResponse
		resp, failed = s.Client.Moves(ctx)
		return failed != nil || (resp.GetHeldBack() == "" && cond(resp.GetMoves()))
	})
	return errors.Join(err, failed)
}
