// Package alerts tests the alert rules and the dashboard, with promtool and with a Prometheus that
// scrapes the real programs. "make test-alerts" runs the tests, which have the build tag "deploy".
package alerts
