package entry_test

import (
	"bytes"
	"testing"

	"github.com/tenure/tenure/libs/claim/internal/entry"
)

func FuzzEntryKeepsItsHolderAndData(f *testing.F) {
	f.Add("tso-1", []byte("data\n"))
	f.Add(`"}`, []byte(`{"v":2,"holder":"a","incarnation":"b"}`+"\nrest"))
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		if header, rest := entry.Decode(data); !bytes.HasSuffix(data, rest) || (header == entry.Header{}) != bytes.Equal(rest, data) {
			t.Errorf("%q was read as %+v and %q", data, header, rest)
		}
		if entry.CheckName("name", name) != nil {
			return
		}
		if header, rest := entry.Decode([]byte(entry.Encode(entry.Header{Holder: name, Incarnation: "i"}, data))); header.Holder != name || !bytes.Equal(rest, data) {
			t.Errorf("%q with %q came back as %+v with %q", name, data, header, rest)
		}
	})
}
