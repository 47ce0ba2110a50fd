package placement

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/tenure/tenure/libs/api/schedulingpb"
)

// Settings are an administrator's choices, as [pb.Settings] describes them. Their
// JSON form is stored.
type Settings struct {
	Replicas        int           `json:"replicas"`
	Paused          bool          `json:"paused"`
	MovesPerStore   int           `json:"moves_per_store"`
	DisconnectAfter time.Duration `json:"disconnect_after_ns"`
	DownAfter       time.Duration `json:"down_after_ns"`
	MoveTimeout     time.Duration `json:"move_timeout_ns"`
}

// Defaults returns the settings of a new cluster.
func Defaults() Settings {
	return Settings{Replicas: 3, MovesPerStore: 4, DisconnectAfter: 20 * time.Second, DownAfter: 10 * time.Minute, MoveTimeout: 10 * time.Minute}
}

// Validate reports every setting that is out of range.
func (s Settings) Validate() error {
	const month = 30 * 24 * time.Hour
	return errors.Join(
		within("replicas", s.Replicas, 1, 9),
		within("moves_per_store", s.MovesPerStore, 1, 64),
		within("disconnect_after", s.DisconnectAfter, time.Second, time.Hour),
		within("down_after", s.DownAfter, s.DisconnectAfter, month),
		within("move_timeout", s.MoveTimeout, time.Second, month),
	)
}

func within[T int | time.Duration](name string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %v, and must be from %v to %v", name, value, least, most)
	}
	return nil
}

// With returns s with the fields that are set in changes.
func (s Settings) With(changes *pb.Settings) Settings {
	if changes == nil {
		return s
	}
	if changes.Replicas != nil {
		s.Replicas = int(*changes.Replicas)
	}
	if changes.Paused != nil {
		s.Paused = *changes.Paused
	}
	if changes.MovesPerStore != nil {
		s.MovesPerStore = int(*changes.MovesPerStore)
	}
	if changes.DisconnectAfter != nil {
		s.DisconnectAfter = changes.DisconnectAfter.AsDuration()
	}
	if changes.DownAfter != nil {
		s.DownAfter = changes.DownAfter.AsDuration()
	}
	if changes.MoveTimeout != nil {
		s.MoveTimeout = changes.MoveTimeout.AsDuration()
	}
	return s
}

// Message returns s for the API.
func (s Settings) Message() *pb.Settings {
	return &pb.Settings{
		Replicas: new(uint32(s.Replicas)), Paused: new(s.Paused), MovesPerStore: new(uint32(s.MovesPerStore)),
		DisconnectAfter: durationpb.New(s.DisconnectAfter), DownAfter: durationpb.New(s.DownAfter), MoveTimeout: durationpb.New(s.MoveTimeout),
	}
}

// Interval is how often a store must report, and how soon a command is sent again.
func (s Settings) Interval() time.Duration { return s.DisconnectAfter / 5 }
