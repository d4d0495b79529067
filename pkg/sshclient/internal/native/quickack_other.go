//go:build !linux

package native

import "net"

func withPromptAcks(conn net.Conn) net.Conn { return conn }
