// Package deploy tests the manifests and the Helm chart, with the real kustomize, helm and API
// server. No pod runs. "make test-deploy" runs the tests, which have the build tag "deploy".
package deploy
