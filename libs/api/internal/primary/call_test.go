package primary_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tenure/tenure/libs/api/hostpb"
	"github.com/tenure/tenure/libs/api/internal/primary"
)

func TestResetStreamIsRetriedAndAnUnencodableRequestIsNot(t *testing.T) {
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	proxy.Config.Protocols = new(http.Protocols)
	proxy.Config.Protocols.SetUnencryptedHTTP2(true)
	proxy.Start()
	defer proxy.Close()
	conn, err := grpc.NewClient(proxy.Listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for successor, want := range map[string]bool{"text": true, "\xff": false} {
		_, err := hostpb.NewHostServiceClient(conn).Handover(t.Context(), &hostpb.HandoverRequest{Successor: successor})
		if err == nil || primary.Retryable(err) != want {
			t.Errorf("%q got %v, and retrying it should be %v", successor, err, want)
		}
	}
}
