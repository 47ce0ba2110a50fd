package traces

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
)

// A Span is one as it was received, with ids in hexadecimal.
type Span struct {
	TraceID, ID, Parent string
	Service, Name       string
	Start, End          time.Time
	Facts               Facts
	Events              []Event  `json:",omitempty"`
	Links               []string `json:",omitempty"`
}

// An Event is one of a span's.
type Event struct {
	Name  string
	Time  time.Time
	Facts Facts
}

// Facts are attributes, as text.
type Facts map[string]string

// Include reports whether f has all of want, where "" stands for any value but that.
func (f Facts) Include(want Facts) bool {
	for key, value := range want {
		if f[key] == "" || (value != "" && f[key] != value) {
			return false
		}
	}
	return true
}

// Has reports whether the span has such an event.
func (s Span) Has(event string, want Facts) bool {
	return slices.ContainsFunc(s.Events, func(e Event) bool { return e.Name == event && e.Facts.Include(want) })
}

// Spans may be of several traces.
type Spans []Span

// ByID returns the zero span if there is no such one.
func (all Spans) ByID(id string) Span {
	if i := slices.IndexFunc(all, func(s Span) bool { return s.ID == id }); i >= 0 {
		return all[i]
	}
	return Span{}
}

// Above returns a span's parent, or what a root links to. It is zero if that is missing.
func (all Spans) Above(s Span) Span {
	if s.Parent == "" && len(s.Links) > 0 {
		return all.ByID(s.Links[0])
	}
	return all.ByID(s.Parent)
}

// Path returns the names of the spans above one and its own, as "a > b > c", or as "a ~ b" for
// a link. One that is missing is "?".
func (all Spans) Path(s Span) string {
	switch {
	case s.ID == "":
		return "?"
	case s.Parent != "":
		return all.Path(all.Above(s)) + " > " + s.Name
	case len(s.Links) > 0:
		return all.Path(all.Above(s)) + " ~ " + s.Name
	default:
		return s.Name
	}
}

// Trace returns the spans of a trace, and of the traces whose roots link to it.
func (all Spans) Trace(id string) Spans {
	wanted := map[string]bool{id: true}
	for _, s := range all {
		if s.Parent == "" && all.Above(s).TraceID == id {
			wanted[s.TraceID] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(s Span) bool { return !wanted[s.TraceID] })
}

func decode(batch *tracepb.ResourceSpans) (spans Spans) {
	service := factsOf(batch.GetResource().GetAttributes())["service.name"]
	for _, scope := range batch.GetScopeSpans() {
		for _, s := range scope.GetSpans() {
			span := Span{
				TraceID: hex.EncodeToString(s.GetTraceId()), ID: hex.EncodeToString(s.GetSpanId()), Parent: hex.EncodeToString(s.GetParentSpanId()),
				Service: service, Name: s.GetName(), Facts: factsOf(s.GetAttributes()),
				Start: time.Unix(0, int64(s.GetStartTimeUnixNano())), End: time.Unix(0, int64(s.GetEndTimeUnixNano())),
			}
			for _, e := range s.GetEvents() {
				span.Events = append(span.Events, Event{e.GetName(), time.Unix(0, int64(e.GetTimeUnixNano())), factsOf(e.GetAttributes())})
			}
			for _, link := range s.GetLinks() {
				span.Links = append(span.Links, hex.EncodeToString(link.GetSpanId()))
			}
			spans = append(spans, span)
		}
	}
	return spans
}

func factsOf(attributes []*commonpb.KeyValue) Facts {
	facts := Facts{}
	for _, a := range attributes {
		facts[a.GetKey()] = text(a.GetValue())
	}
	return facts
}

func text(value *commonpb.AnyValue) string {
	switch v := value.GetValue().(type) {
	case *commonpb.AnyValue_IntValue:
		return strconv.FormatInt(v.IntValue, 10)
	case *commonpb.AnyValue_BoolValue:
		return strconv.FormatBool(v.BoolValue)
	case *commonpb.AnyValue_ArrayValue:
		var items []string
		for _, item := range v.ArrayValue.GetValues() {
			items = append(items, text(item))
		}
		return strings.Join(items, ",")
	default:
		return value.GetStringValue()
	}
}
