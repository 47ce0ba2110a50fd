package ownership

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func FuzzEveryPatchThatIsSentHasTheGuard(f *testing.F) {
	kinds := []types.PatchType{types.JSONPatchType, types.MergePatchType, types.StrategicMergePatchType, types.ApplyPatchType}
	f.Add(uint8(0), []byte(`[{"op":"replace","path":"/metadata/uid","value":"other"}]`))
	f.Add(uint8(1), []byte(`{"metadata":null,"Metadata":{"uid":"other"}}`))
	f.Add(uint8(2), []byte(`{"metadata":{"resourceVersion":null}}`))
	f.Add(uint8(3), []byte("metadata:\n  uid: other\n"))
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		doc, err := readPatch(client.RawPatch(kinds[int(kind)%len(kinds)], data), nil)
		if err != nil {
			return
		}
		guard := identity{"ours", "7"}
		if sent, err := readPatch(doc.guarded(guard), nil); err != nil || sent.expected != guard {
			t.Errorf("%q became %+v, %v", data, sent, err)
		}
	})
}
