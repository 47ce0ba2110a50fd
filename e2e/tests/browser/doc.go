// Package browser tests the console in Chromium. Its tests have the build tag browser: see "make test-browser".
// They leave a screenshot of each state in bin/screenshots.
package browser
