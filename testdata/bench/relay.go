package main

import (
	"bytes"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"
)

// relayPort is where the relays listen, beside each host's port 22.
const relayPort = "2222"

// delayLinks puts a relay in front of the lab's first hosts, so that a round trip to
// them takes the given time. The lab's ssh_config and known_hosts are changed to lead
// through the relays, which last until the benchmark ends. Call it once.
func delayLinks(hosts int, roundTrip time.Duration) {
	hostKey := readFile(inLab("hostkey.pub"))
	var knownHosts strings.Builder
	for i := 1; i <= hosts; i++ {
		address := fmt.Sprintf("127.1.%d.%d", i/250, i%250+1)
		listener := must(net.Listen("tcp", net.JoinHostPort(address, relayPort)))
		go relay(listener, net.JoinHostPort(address, "22"), roundTrip)
		fmt.Fprintf(&knownHosts, "[exe%04d]:%s %s", i, relayPort, hostKey)
	}
	editLabFile("known_hosts", func(old string) string { return old + knownHosts.String() })
	editLabFile("ssh_config", func(old string) string { return "Port " + relayPort + "\n" + old })
}

// relay connects each client of the listener to the server.
func relay(listener net.Listener, server string, roundTrip time.Duration) {
	for {
		client := must(listener.Accept())
		go relayOne(client.(*net.TCPConn), server, roundTrip)
	}
}

// relayOne delays one connection. TCP's own handshake counts too: on a real link the
// client can send after one round trip, and the server learns of it half a trip later.
func relayOne(client *net.TCPConn, address string, roundTrip time.Duration) {
	defer client.Close()
	oneWay := roundTrip / 2
	time.Sleep(roundTrip)
	fromClient := readDelayed(client, oneWay)
	time.Sleep(oneWay)
	server := must(net.Dial("tcp", address)).(*net.TCPConn)
	defer server.Close()
	fromServer := readDelayed(server, oneWay)

	var directions sync.WaitGroup
	directions.Go(func() { deliver(server, fromClient) })
	directions.Go(func() { deliver(client, fromServer) })
	directions.Wait()
}

// A segment is what one read returned. One without data stands for the end of the stream.
type segment struct {
	data []byte
	due  time.Time
}

// readDelayed reads ahead of the delivery, so that the delay does not limit the bandwidth.
func readDelayed(from net.Conn, delay time.Duration) <-chan segment {
	segments := make(chan segment, 8192)
	go func() {
		defer close(segments)
		buffer := make([]byte, 256<<10)
		for {
			n, err := from.Read(buffer)
			segments <- segment{data: bytes.Clone(buffer[:n]), due: time.Now().Add(delay)}
			if err != nil {
				return
			}
		}
	}()
	return segments
}

// deliver writes each segment when it is due. What a closed peer cannot take is lost,
// as on a real link.
func deliver(to *net.TCPConn, segments <-chan segment) {
	for s := range segments {
		time.Sleep(time.Until(s.due))
		_, _ = to.Write(s.data)
	}
	_ = to.CloseWrite()
}
