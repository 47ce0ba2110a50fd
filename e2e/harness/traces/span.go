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

// A Span is a received span, with its ids in hexadecimal.
type Span struct {
	TraceID, ID, Parent string
	Service, Name       string
	Start, End          time.Time
	Attrs               Attrs
	Events              []Event  `json:",omitempty"`
	Links               []string `json:",omitempty"`
}

// An Event is an event of a span.
type Event struct {
	Name  string
	Time  time.Time
	Attrs Attrs
}

// Attrs are attributes, as text.
type Attrs map[string]string

// Include reports whether a has every attribute in want. A wanted "" matches any non-empty value.
func (a Attrs) Include(want Attrs) bool {
	for key, value := range want {
		if a[key] == "" || (value != "" && a[key] != value) {
			return false
		}
	}
	return true
}

// Has reports whether the span has an event with the given name and attributes.
func (s Span) Has(event string, want Attrs) bool {
	return slices.ContainsFunc(s.Events, func(e Event) bool { return e.Name == event && e.Attrs.Include(want) })
}

// Spans are the spans of one or more traces.
type Spans []Span

// ByID returns the span with an id, or the zero Span.
func (all Spans) ByID(id string) Span {
	if i := slices.IndexFunc(all, func(s Span) bool { return s.ID == id }); i >= 0 {
		return all[i]
	}
	return Span{}
}

// ParentOf returns a span's parent or, for a root span, the first span that it links to. It returns
// the zero Span if that was not received.
func (all Spans) ParentOf(s Span) Span {
	if s.Parent == "" && len(s.Links) > 0 {
		return all.ByID(s.Links[0])
	}
	return all.ByID(s.Parent)
}

// Path returns the names of a span's ancestors and its own, as "a > b > c". A link is written as
// "a ~ b", and an ancestor that was not received as "?".
func (all Spans) Path(s Span) string {
	switch {
	case s.ID == "":
		return "?"
	case s.Parent != "":
		return all.Path(all.ParentOf(s)) + " > " + s.Name
	case len(s.Links) > 0:
		return all.Path(all.ParentOf(s)) + " ~ " + s.Name
	default:
		return s.Name
	}
}

// Trace returns the spans of a trace, and of the traces whose roots link to it.
func (all Spans) Trace(id string) Spans {
	wanted := map[string]bool{id: true}
	for _, s := range all {
		if s.Parent == "" && all.ParentOf(s).TraceID == id {
			wanted[s.TraceID] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(s Span) bool { return !wanted[s.TraceID] })
}

func decode(batch *tracepb.ResourceSpans) (spans Spans) {
	service := attrsOf(batch.GetResource().GetAttributes())["service.name"]
	for _, scope := range batch.GetScopeSpans() {
		for _, s := range scope.GetSpans() {
			span := Span{
				TraceID: hex.EncodeToString(s.GetTraceId()), ID: hex.EncodeToString(s.GetSpanId()), Parent: hex.EncodeToString(s.GetParentSpanId()),
				Service: service, Name: s.GetName(), Attrs: attrsOf(s.GetAttributes()),
				Start: time.Unix(0, int64(s.GetStartTimeUnixNano())), End: time.Unix(0, int64(s.GetEndTimeUnixNano())),
			}
			for _, e := range s.GetEvents() {
				span.Events = append(span.Events, Event{e.GetName(), time.Unix(0, int64(e.GetTimeUnixNano())), attrsOf(e.GetAttributes())})
			}
			for _, link := range s.GetLinks() {
				span.Links = append(span.Links, hex.EncodeToString(link.GetSpanId()))
			}
			spans = append(spans, span)
		}
	}
	return spans
}

func attrsOf(attributes []*commonpb.KeyValue) Attrs {
	attrs := Attrs{}
	for _, a := range attributes {
		attrs[a.GetKey()] = text(a.GetValue())
	}
	return attrs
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
