package lab

import (
	"net"
	"testing"
)

// maxPacket is more than any packet that the labs' servers exchange.
const maxPacket = 2048

// A Packet is a datagram that has reached a [Relay].
type Packet struct {
	// Client is the address of the client that sent it, or that it answers.
	Client string
	Data   []byte
	// Deliver sends it on. It may be called later, or never.
	Deliver func()
}

// A Relay stands before a UDP server, so that a test can count, delay and lose packets.
// Its functions may run at the same time. A nil one delivers each packet at once.
type Relay struct {
	OnRequest func(Packet)
	OnReply   func(Packet)
}

// Start relays to the server until the test ends, and returns the loopback address to use in its place.
func (r Relay) Start(t testing.TB, server string) string {
	t.Helper()
	front, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	t.Cleanup(func() {
		_ = front.Close()
		<-done
	})
	go func() {
		defer close(done)
		if err := r.carryRequests(front, server); err != nil {
			t.Error(err)
		}
	}()
	return front.LocalAddr().String()
}

// carryRequests runs until front is closed. Each client gets its own socket to the server.
func (r Relay) carryRequests(front net.PacketConn, server string) error {
	backs := map[string]net.Conn{}
	for {
		data := make([]byte, maxPacket)
		n, client, err := front.ReadFrom(data)
		if err != nil {
			return nil // the test has ended
		}
		back := backs[client.String()]
		if back == nil {
			back, err = net.Dial("udp", server)
			if err != nil {
				return err
			}
			defer back.Close()
			backs[client.String()] = back
			go r.carryReplies(back, front, client)
		}
		pass(r.OnRequest, Packet{Client: client.String(), Data: data[:n], Deliver: func() { _, _ = back.Write(data[:n]) }})
	}
}

func (r Relay) carryReplies(back net.Conn, front net.PacketConn, client net.Addr) {
	for {
		data := make([]byte, maxPacket)
		n, err := back.Read(data)
		if err != nil {
			return
		}
		pass(r.OnReply, Packet{Client: client.String(), Data: data[:n], Deliver: func() { _, _ = front.WriteTo(data[:n], client) }})
	}
}

func pass(handle func(Packet), p Packet) {
	if handle == nil {
		p.Deliver()
		return
	}
	handle(p)
}
