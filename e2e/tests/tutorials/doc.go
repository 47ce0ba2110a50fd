// Package tutorials tests the manual. It builds the program on each tutorial page in docs/start,
// follows the page's steps against a real etcd or API server, and expects the output that the
// page shows. It also checks the links in README.md and docs.
//
// On a tutorial page, the one "go" code block is the program, and each "text" block is output.
// The tests need no kubectl: they make the same requests with a Go client.
package tutorials
