package explore

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A World is one state of a model. It embeds a [Story].
type World[W any] interface {
	// Clone returns a copy that a step may change.
	Clone() W
	// Next offers every step that is possible, always in the same order.
	Next(*Steps[W])
	// Describe writes all that can affect the future.
	Describe(*Form)
	// Goal reports whether the system is doing its job.
	Goal() bool

	story() *Story
}

// A Story is what one step has to report.
type Story struct {
	telling   bool // only while a counter-example is replayed
	lines     []string
	fault     bool
	violation string
}

func (s *Story) story() *Story { return s }

// Say describes a part of the step, for a counter-example.
func (s *Story) Say(format string, args ...any) {
	if s.telling {
		s.lines = append(s.lines, fmt.Sprintf(format, args...))
	}
}

// Charge makes the step count as a fault.
func (s *Story) Charge() { s.fault = true }

// Fail reports that the step has broken a guarantee.
func (s *Story) Fail(format string, args ...any) {
	if s.violation == "" {
		s.violation = fmt.Sprintf(format, args...)
	}
}

// Steps collects the steps from one state.
type Steps[W any] struct {
	offer func(fault bool, change func(W))
}

// Step offers a step. change gets a clone of the state.
func (s *Steps[W]) Step(change func(W)) { s.offer(false, change) }

// Fault offers a step that counts against the bound, and that progress must not need.
func (s *Steps[W]) Fault(change func(W)) { s.offer(true, change) }

// A Bound limits a search.
type Bound struct {
	// Faults is how many faults one run may have.
	Faults int
	// MaxStates makes the search fail with [ErrLimit] rather than use up the memory.
	MaxStates int
}

// ErrLimit means that a search was cut short, and so has shown nothing.
var ErrLimit = errors.New("the search reached its limit of states, so it has not passed")

// A Count is the size of a search.
type Count struct{ States, Steps int }

// An origin says how a state was first reached: by which of its parent's steps.
type origin struct{ parent, step int32 }

type edge struct{ from, to int32 }

// An arrival is a state that has been reached, and has yet to be visited.
type arrival[W any] struct {
	world W
	sum   sum
	origin
}

type search[W World[W]] struct {
	start   W
	form    Form
	ids     map[sum]int32
	origins []origin
	goal    []bool
	edges   []edge // the steps that are not faults
	steps   int
}

// Search visits every state within the bound. Its error is [ErrLimit] or a counter-example.
func Search[W World[W]](start W, bound Bound) (Count, error) {
	s := &search[W]{start: start, ids: map[sum]int32{}}
	seeds := map[int][]arrival[W]{0: {{start, s.sum(start), origin{parent: -1}}}}
	var err error
	for faults := 0; len(seeds) > 0 && err == nil; faults++ {
		seeds, err = s.layer(seeds, faults < bound.Faults, bound.MaxStates)
	}
	if err == nil {
		err = s.checkProgress()
	}
	return Count{len(s.origins), s.steps}, err
}

func (s *search[W]) sum(w W) sum {
	s.form.reset()
	s.form.Text(w.story().violation)
	w.Describe(&s.form)
	return s.form.sum()
}

// layer visits all that the seeds reach without another fault, and returns the seeds of the next layer.
// Seeds are listed by their number of steps from the start. To save memory, a seed has its parent's world,
// which many seeds share, and its step is taken again when its turn comes.
func (s *search[W]) layer(seeds map[int][]arrival[W], mayFault bool, maxStates int) (map[int][]arrival[W], error) {
	var (
		nextSeeds = map[int][]arrival[W]{}
		seeded    = map[sum]bool{}
		queue     []arrival[W]
	)
	admit := func(a arrival[W]) int32 {
		id, known := s.ids[a.sum]
		if !known {
			id = int32(len(s.origins))
			s.ids[a.sum], s.origins, s.goal = id, append(s.origins, a.origin), append(s.goal, a.world.Goal())
			queue = append(queue, a)
		}
		return id
	}
	for depth := 0; len(seeds)+len(queue) > 0; depth++ {
		for _, a := range seeds[depth] {
			if _, known := s.ids[a.sum]; !known && a.parent >= 0 {
				a.world = take(a.world, a.step, false)
			}
			admit(a)
		}
		delete(seeds, depth)
		level := queue
		queue = nil
		for i, a := range level {
			id := s.ids[a.sum]
			if violation := a.world.story().violation; violation != "" {
				return nil, s.counterExample(id, violation)
			} else if len(s.origins) > maxStates {
				return nil, ErrLimit
			}
			s.expand(a.world, mayFault, func(step int32, w W) {
				next := arrival[W]{w, s.sum(w), origin{id, step}}
				if !w.story().fault {
					s.edges = append(s.edges, edge{id, admit(next)})
				} else if _, known := s.ids[next.sum]; !known && !seeded[next.sum] {
					next.world = a.world
					seeded[next.sum], nextSeeds[depth+1] = true, append(nextSeeds[depth+1], next)
				}
			})
			level[i] = arrival[W]{} // Let the state be collected.
		}
	}
	return nextSeeds, nil
}

func (s *search[W]) expand(from W, mayFault bool, reached func(step int32, w W)) {
	step := int32(-1)
	from.Next(&Steps[W]{func(fault bool, change func(W)) {
		if step++; fault && !mayFault {
			return
		}
		if w := apply(from, Story{fault: fault}, change); mayFault || !w.story().fault {
			s.steps++
			reached(step, w)
		}
	}})
}

// take takes one of a state's steps again.
func take[W World[W]](from W, wanted int32, telling bool) (w W) {
	step := int32(-1)
	from.Next(&Steps[W]{func(fault bool, change func(W)) {
		if step++; step == wanted {
			w = apply(from, Story{telling: telling, fault: fault}, change)
		}
	}})
	return w
}

func apply[W World[W]](from W, story Story, change func(W)) W {
	w := from.Clone()
	*w.story() = story
	change(w)
	return w
}

// checkProgress looks for a state that cannot settle in the goal without a fault.
func (s *search[W]) checkProgress() error {
	slices.SortFunc(s.edges, func(a, b edge) int { return int(a.to - b.to) })
	first := make([]int32, len(s.goal)+1) // by state, the index of the first edge to it
	for _, e := range s.edges {
		first[e.to+1]++
	}
	for i := range s.goal {
		first[i+1] += first[i]
	}
	// reachesUnmarked marks the states from which some state that is not marked can be reached.
	reachesUnmarked := func(marked []bool) []bool {
		reaches := make([]bool, len(marked))
		var todo []int32
		for id, m := range marked {
			if reaches[id] = !m; !m {
				todo = append(todo, int32(id))
			}
		}
		for ; len(todo) > 0; todo = todo[1:] {
			for _, e := range s.edges[first[todo[0]]:first[todo[0]+1]] {
				if !reaches[e.from] {
					reaches[e.from], todo = true, append(todo, e.from)
				}
			}
		}
		return reaches
	}
	unsettled := reachesUnmarked(s.goal)
	if stuck := slices.Index(reachesUnmarked(unsettled), false); stuck >= 0 {
		return s.counterExample(int32(stuck), "no progress: from here the system never settles in its goal, though faults have stopped")
	}
	return nil
}

// counterExample replays the steps that lead to a state, and this time lets them tell their story.
func (s *search[W]) counterExample(id int32, violation string) error {
	var path []int32
	for ; s.origins[id].parent >= 0; id = s.origins[id].parent {
		path = append(path, s.origins[id].step)
	}
	slices.Reverse(path)
	var text strings.Builder
	w := s.start
	for i, wanted := range path {
		w = take(w, wanted, true)
		fmt.Fprintf(&text, "\n%3d. %s", i+1, strings.Join(w.story().lines, "; "))
		if w.story().fault {
			text.WriteString(" [fault]")
		}
	}
	return fmt.Errorf("%s\nafter these steps:%s", violation, &text)
}
