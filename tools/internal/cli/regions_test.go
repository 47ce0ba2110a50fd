package cli

import (
	"bytes"
	"fmt"
	"testing"
)

func FuzzKeyAsShownCanBeTypedAgain(f *testing.F) {
	f.Add([]byte("k\x00\xff\"\\ é\n"))
	f.Fuzz(func(t *testing.T, want []byte) {
		var got key
		_ = got.Set(string(want)) // It may be refused, but must not panic.
		shown := fmt.Sprintf("%+q", want)
		if err := got.Set(shown[1 : len(shown)-1]); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%q is shown as %s, which gives %q, %v", want, shown, got, err)
		}
	})
}
