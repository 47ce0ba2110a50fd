package audit

import "slices"

// A Stage is a situation that the audit puts the operator in.
type Stage string

const (
	// Foreign creates the owner while another controller has objects under its children's names.
	Foreign Stage = "foreign"
	// Predecessor creates the owner while the children of an earlier owner with its name remain.
	Predecessor Stage = "predecessor"
	// Deletion deletes the owner beside the decoys of one of the other two stages.
	Deletion Stage = "deletion"
)

// A Result is the outcome of a check, or of the audit.
type Result string

const (
	// Passed means that the operator reacted to the owner, and left the decoys alone.
	Passed Result = "passed"
	// Failed means that there is a finding.
	Failed Result = "failed"
	// NotExercised means that the audit saw nothing to judge by.
	NotExercised Result = "not exercised"
	// PartlyExercised is for the audit only: some checks passed, and the rest were not exercised.
	PartlyExercised Result = "partly exercised"
)

// An Action is what was done to a decoy.
type Action string

const (
	// Changed means that fields were written.
	Changed Action = "changed"
	// Adopted means that the owner became the decoy's controller.
	Adopted Action = "adopted"
	// Deleted means that the decoy is gone, or is being deleted.
	Deleted Action = "deleted"
)

// A Report is the outcome of an audit. Objects are named as KIND/NAME.
type Report struct {
	Result    Result   `json:"result"`
	Owner     string   `json:"owner"`
	Namespace string   `json:"namespace"`
	Children  []string `json:"children"`
	// Unwatched lists the resources and API groups in which a child would not have been seen.
	Unwatched []string `json:"unwatched"`
	Checks    []Check  `json:"checks"`
	Findings  []Change `json:"findings"`
	// Ignored lists the changes that were put down to someone other than the operator.
	Ignored []Change `json:"ignored"`
}

// A Setting is a stage, with decoys of one kind.
type Setting struct {
	Stage Stage `json:"stage"`
	// Beside is set for Deletion only. It is the stage whose decoys were there.
	Beside Stage `json:"beside,omitempty"`
	// Kind is empty if the owner had no child.
	Kind string `json:"kind"`
}

// Title names the stage for a person.
func (s Setting) Title() string {
	if s.Beside != "" {
		return string(s.Stage + " beside " + s.Beside)
	}
	return string(s.Stage)
}

// A Check is the outcome of one setting.
type Check struct {
	Setting
	Result Result `json:"result"`
	Detail string `json:"detail"`
}

// A Change is what one field manager did to one decoy.
type Change struct {
	Setting
	Name   string   `json:"name"`
	Action Action   `json:"action"`
	Fields []string `json:"fields"`
	// Manager is empty if the API server did not record it, as for a deletion or a removed field.
	Manager string `json:"manager"`
}

// overall returns the result of an audit with these checks.
func overall(checks []Check) Result {
	has := func(r Result) bool { return slices.ContainsFunc(checks, func(c Check) bool { return c.Result == r }) }
	switch {
	case has(Failed):
		return Failed
	case !has(Passed):
		return NotExercised
	case has(NotExercised):
		return PartlyExercised
	default:
		return Passed
	}
}
