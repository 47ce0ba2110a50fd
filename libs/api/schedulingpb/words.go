package schedulingpb

import "strings"

func word(name, prefix string) string {
	if name = strings.TrimPrefix(name, prefix); name == "UNSPECIFIED" {
		return ""
	}
	return strings.ToLower(name)
}

// Word returns the name that logs, metrics and tables use, such as "add_learner".
func (x Step) Word() string { return word(x.String(), "STEP_") }

// Word returns the name that logs, metrics and tables use, such as "draining".
func (x StoreState) Word() string { return word(x.String(), "STORE_STATE_") }

// Word returns the name that logs, metrics and tables use, such as "replace_down".
func (x Reason) Word() string { return word(x.String(), "REASON_") }

// Word returns the name that logs, metrics and tables use, such as "timed_out".
func (x Outcome) Word() string { return word(x.String(), "OUTCOME_") }
