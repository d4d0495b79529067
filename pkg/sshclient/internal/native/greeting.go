package native

import (
	"bytes"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"
)

// A greeting is the connection of a scan. It keeps what the server says first, because that
// has the server's list of algorithms, which the library does not tell. The list saves
// asking for keys that the server lacks.
type greeting struct {
	net.Conn
	direct bool          // the host was dialled from here
	key    ssh.PublicKey // the host key, once it is shown

	mu   sync.Mutex
	said []byte
}

// maxGreeting is about how much of a greeting is kept.
const maxGreeting = 1 << 20

func (g *greeting) Read(p []byte) (int, error) {
	n, err := g.Conn.Read(p)
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.said) < maxGreeting {
		g.said = append(g.said, p[:n]...)
	}
	return n, err
}

// afterVersion returns what follows the server's version line.
func (g *greeting) afterVersion() (rest []byte, found bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, rest, found = bytes.Cut(append([]byte{'\n'}, g.said...), []byte("\nSSH-"))
	_, rest, _ = bytes.Cut(rest, []byte{'\n'})
	return rest, found
}

// begun reports whether the server has begun to speak SSH.
func (g *greeting) begun() bool {
	_, found := g.afterVersion()
	return found
}

// algorithms reads the host key algorithms from the server's KEXINIT (RFC 4253, 7.1).
func (g *greeting) algorithms() []string {
	packets, _ := g.afterVersion()
	for {
		var packet struct {
			Body []byte
			Rest []byte `ssh:"rest"`
		}
		var offer struct {
			Cookie       [16]byte `sshtype:"20"`
			KeyExchanges []string
			HostKeys     []string
			Rest         []byte `ssh:"rest"`
		}
		if ssh.Unmarshal(packets, &packet) != nil || len(packet.Body) == 0 {
			return nil
		}
		if ssh.Unmarshal(packet.Body[1:], &offer) == nil { // after the length of the padding
			return offer.HostKeys
		}
		packets = packet.Rest
	}
}
