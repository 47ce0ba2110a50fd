// Package claimtest is a kit for testing code that holds claims against a real
// etcd that misbehaves.
//
// A [Cluster] is an embedded etcd whose members can be stopped, frozen, isolated,
// filled up and restored from a backup, with or without authentication. A
// background writer shares it, so no test can count on an exact revision. A [Link]
// sits between one client and the cluster, and can cut it off, slow it down, hold a
// request back or lose a reply.
//
// Everything listens on free loopback ports and needs no privileges. Importing
// this package links the etcd server.
package claimtest
