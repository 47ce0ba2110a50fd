// Package services tests the services, "tenure node" and the CLI as local processes on a real etcd.
package services
