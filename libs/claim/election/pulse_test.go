package election

import (
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
)

func FuzzOnlyAReleaseLetsAStandbyInAtOnce(f *testing.F) {
	f.Add([]byte(`{"v":1,"state":"held","term_ms":2000,"holder":"a","incarnation":"x","token":7}`))
	f.Add([]byte(`{"v":1,"state":"released","term_ms":100}`))
	f.Add([]byte(`{"v":2,"state":"released","term_ms":9223372036854775807}`))
	f.Fuzz(func(t *testing.T, value []byte) {
		s, now := seat{name: "b", incarnation: "\xff", longest: DefaultTerm}, time.Unix(0, 0) // JSON cannot spell that incarnation.
		s.observe(&mvccpb.KeyValue{Value: value, ModRevision: 1}, 1, now)
		if next := s.decide(now); (next.verb != wait && s.pulse.State != released) || (next.verb == wait && (next.delay < MinTerm || next.delay > MaxTerm)) {
			t.Errorf("%q gave %+v", value, next)
		}
		if again := decodePulse(&mvccpb.KeyValue{Value: []byte(s.pulse.encode())}); again != s.pulse {
			t.Errorf("%+v came back as %+v", s.pulse, again)
		}
	})
}
