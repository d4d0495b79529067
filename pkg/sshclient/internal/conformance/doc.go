// Package conformance holds the one suite that both transports must pass, against
// real OpenSSH servers. It has only tests.
package conformance
