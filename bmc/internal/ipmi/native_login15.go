package ipmi

import "net"

// A oneTrySocket sends IPMI 1.5's Activate Session only once. That request is the first that the
// password signs, and go-ipmi can only repeat all requests of a login or none. The client goes on
// waiting for the answer to the first copy.
type oneTrySocket struct {
	net.Conn
	hasTried bool
}

func (s *oneTrySocket) Write(packet []byte) (int, error) {
	if isActivateSession(packet) {
		if s.hasTried {
			return len(packet), nil
		}
		s.hasTried = true
	}
	return s.Conn.Write(packet)
}

// isActivateSession reads a packet of IPMI 1.5: IPMI 2.0, sections 13.6 and 13.8.
func isActivateSession(packet []byte) bool {
	const (
		authTypeByte    = 4
		headerSize      = 14
		signatureSize   = 16
		groupByte       = 1
		commandByte     = 5
		activateSession = 0x3a
	)
	start := headerSize
	if len(packet) > authTypeByte && packet[authTypeByte] != 0 {
		start += signatureSize
	}
	if len(packet) <= start+commandByte {
		return false
	}
	message := packet[start:]
	return message[groupByte]>>2 == appGroup && message[commandByte] == activateSession
}
