package console

import (
	"bytes"
	"embed"
	"html/template"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/tenure/tenure/tools/console/timeline"
)

//go:embed page.html console.css console.js icon.svg
var files embed.FS

var pageTemplate = template.Must(template.ParseFS(files, "page.html"))

// contentSecurityPolicy allows nothing inline and nothing from elsewhere. The page has users' text all over it.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (c *Console) handler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", c.servePage)
	routes.HandleFunc("GET /timeline.css", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/css; charset=utf-8")
		_, _ = io.WriteString(w, string(timeline.Style()))
	})
	for _, name := range []string{"console.css", "console.js", "icon.svg"} {
		routes.Handle("GET /"+name, http.FileServerFS(files))
	}
	if c.cfg.Addition != nil {
		routes.Handle("/demo/", http.NewCrossOriginProtection().Handler(c.cfg.Addition))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentSecurityPolicy, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store",
			"Referrer-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		if !c.allowsHost(r.Host) {
			http.Error(w, "The console does not answer to this host name. To allow it, use --allow-host.", http.StatusMisdirectedRequest)
			return
		}
		routes.ServeHTTP(w, r)
	})
}

// allowsHost keeps out a site that has pointed its own name at this address. A browser would let that site read
// the page. No site can do that with an IP address, or with localhost.
func (c *Console) allowsHost(header string) bool {
	host := (&url.URL{Host: header}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || slices.ContainsFunc(append([]string{"localhost"}, c.cfg.Hosts...), func(allowed string) bool {
		return allowed != "" && strings.EqualFold(allowed, host)
	})
}

func (c *Console) servePage(w http.ResponseWriter, r *http.Request) {
	v, err := parseView(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var text bytes.Buffer
	if err := pageTemplate.Execute(&text, c.page(v)); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = text.WriteTo(w) // The browser may have gone.
}
