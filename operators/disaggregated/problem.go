package disaggregated

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure/tenure/libs/ownership"
)

// The reasons of the Degraded condition.
const (
	writeFailed      = "WriteFailed"
	unsupportedField = "UnsupportedField"
	nameHeld         = "NameHeld"
	roleNamesCollide = "RoleNamesCollide"
	templateDiffers  = "TemplateDiffers"
)

// A problem is why a set is Degraded. The zero value means that it is not.
type problem struct{ reason, message string }

func (t problem) Error() string { return t.message }

// An outcome is the errors of one pass.
type outcome struct {
	byReason map[string][]error
	// raced means that the pass saw outdated objects.
	raced bool
}

func sortErrors(errs []error) outcome {
	o := outcome{byReason: map[string][]error{}}
	for _, err := range errs {
		var (
			known   problem
			refused *ownership.Error
		)
		reason := writeFailed
		switch {
		case err == nil:
			continue
		case errors.As(err, &known):
			reason = known.reason
		case errors.As(err, &refused) && refused.Verb != "adopt" && (refused.Reason == ownership.Foreign || refused.Reason == ownership.Terminating):
			reason = nameHeld
		case isRace(err):
			o.raced = true
			continue
		}
		o.byReason[reason] = append(o.byReason[reason], err)
	}
	return o
}

// isRace reports whether err means only that something changed after it was read. AlreadyExists
// means that the set has a child which the cache did not show yet.
func isRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err)
}

// worst returns the problem to report.
func (o outcome) worst() problem {
	for _, reason := range []string{writeFailed, unsupportedField, nameHeld, roleNamesCollide, templateDiffers} {
		if errs := o.byReason[reason]; len(errs) > 0 {
			return problem{reason, summarize(errs)}
		}
	}
	return problem{}
}

// summarize describes errs briefly enough for an Event's note, which is limited to 1 KiB.
func summarize(errs []error) string {
	message, others := []rune(errs[0].Error()), 0
	for len(string(message)) > 900 {
		message = message[:len(message)*9/10]
	}
	for _, err := range errs {
		if err.Error() != errs[0].Error() {
			others++
		}
	}
	if others > 0 {
		return fmt.Sprintf("%s (and %d more)", string(message), others)
	}
	return string(message)
}
