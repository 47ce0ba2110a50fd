// Package adopt uses the repository from outside, as a template and module by module. Its
// tests have the build tag "adopt": run them with "make test-adopt".
package adopt
