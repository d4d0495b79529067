package native

import (
	"bytes"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"
)

// A greeting keeps what the server says first. Its list of algorithms is in there,
// which the library does not tell, and which saves asking for keys that it lacks.
type greeting struct {
	net.Conn
	key ssh.PublicKey

	mu   sync.Mutex
	said []byte
}

func (g *greeting) Read(p []byte) (int, error) {
	n, err := g.Conn.Read(p)
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.said) < 1<<20 {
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

func (g *greeting) begun() bool {
	_, found := g.afterVersion()
	return found
}

// algorithms reads the host key algorithms from the server's KEXINIT (RFC 4253, 7.1).
func (g *greeting) algorithms() []string {
	for packets, _ := g.afterVersion(); ; {
		var packet struct {
			Body []byte
			Rest []byte `ssh:"rest"`
		}
		var offer struct {
			Cookie                 [16]byte `sshtype:"20"`
			KeyExchanges, HostKeys []string
			Rest                   []byte `ssh:"rest"`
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
