//go:build kind

package kind_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/e2e/demo"
	"github.com/tenure/tenure/e2e/harness/kind"
)

// askConsole returns the page, or "" if the console does not answer.
func (f *fixture) askConsole(method, path, form string) string {
	req, err := http.NewRequestWithContext(f.Ctx, method, access.Console+path, strings.NewReader(form))
	f.Must(err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	page, _ := io.ReadAll(resp.Body) // A page that is cut short matches nothing.
	return string(page)
}

// The browser's tests try every control on local processes. These are the ones that reach into pods.
func TestConsoleOnKindBreaksPodsAndSaysWhatItObserved(t *testing.T) {
	f := newFixture(t)
	demo.DeployConsole(f.Scope, cluster, access)
	t.Cleanup(func() { // Its load would slow the other tests.
		f.Must(client.IgnoreNotFound(f.Delete(f.Ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: kind.RacesNamespace, Name: "console"}})))
	})
	for _, want := range []string{"tso-0", "fenced by term", "fenced by pod", "tenure/llm"} {
		f.Until("the page has "+want, func() bool { return strings.Contains(f.askConsole(http.MethodGet, "", ""), want) })
	}
	finished := regexp.MustCompile(`(?s)data-busy="false".*id="sentence"[^>]*>([^<]*)`)
	for _, action := range [][2]string{
		{"duplicate", "kept its registration"}, {"freeze", "took over .* none repeated"}, {"cut-off", "took over .* none repeated"},
		{"kill", "took over .* none repeated"},
	} {
		f.Require(f.askConsole(http.MethodPost, "demo/act", "do="+action[0]) != "", "the console does not answer")
		var sentence []string
		f.Until(action[0]+" is over", func() bool {
			sentence = finished.FindStringSubmatch(f.askConsole(http.MethodGet, "", ""))
			return sentence != nil
		})
		f.Require(regexp.MustCompile(action[1]).MatchString(sentence[1]), "after %s, the console says: %s", action[0], sentence[1])
	}
}
