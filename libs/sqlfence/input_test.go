package sqlfence_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenure/tenure/libs/sqlfence"
)

func TestBadNameOrTokenIsRefusedBeforeAnyStatement(t *testing.T) {
	for _, c := range []struct {
		name  string
		token int64
		want  string
	}{
		{"", 1, "not empty"},
		{"a\x00", 1, "no NUL"},
		{"\xff", 1, "UTF-8"},
		{strings.Repeat("a", 2001), 1, "at most 2000"},
		{"a", 0, "tokens are positive"},
		{"a", -1, "tokens are positive"},
	} {
		if _, err := sqlfence.Raise(t.Context(), nil, c.name, c.token); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("name %.10q, token %d: got %v, want %q", c.name, c.token, err, c.want)
		}
	}
}
