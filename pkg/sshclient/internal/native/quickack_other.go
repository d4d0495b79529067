//go:build !linux

package native

import "net"

func withQuickAcks(conn net.Conn) net.Conn { return conn }
