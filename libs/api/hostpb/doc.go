// Package hostpb is the protocol that every instance of an elected service answers.
package hostpb
