package openssh

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/crypto/ssh"
)

// The part of OpenSSH's PROTOCOL.mux that ssh -W speaks.
const (
	muxVersion = 4

	muxHello         = 0x00000001
	muxAliveCheck    = 0x10000004
	muxNewForward    = 0x10000008
	muxFailure       = 0x80000003
	muxAlive         = 0x80000005
	muxSessionOpened = 0x80000006

	maxMuxMessage = 4096
)

// A muxClient is an ssh that takes this process for its master.
type muxClient struct{ *net.UnixConn }

// send sends a message that consists of numbers. It reports no error, since the next read fails too.
func (c muxClient) send(words ...uint32) {
	size := uint32(4 * len(words))
	_ = binary.Write(c, binary.BigEndian, append([]uint32{size}, words...))
}

// A muxMessage is a message from the client.
type muxMessage struct {
	Type uint32
	ID   uint32
	Rest []byte `ssh:"rest"`
}

// receive reads one message, and no byte beyond it: the client's files come with those bytes.
func (c muxClient) receive() (message muxMessage, ok bool) {
	var size uint32
	if err := binary.Read(c, binary.BigEndian, &size); err != nil || size > maxMuxMessage {
		return message, false
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(c, data); err != nil {
		return message, false
	}
	err := ssh.Unmarshal(data, &message)
	return message, err == nil
}

// awaitRequest greets the client, and waits for its request to forward a connection to an address.
func (c muxClient) awaitRequest() (id uint32, address string, ok bool) {
	c.send(muxHello, muxVersion)
	for {
		message, ok := c.receive()
		if !ok {
			return 0, "", false
		}
		switch message.Type {
		case muxHello:
		case muxAliveCheck:
			c.send(muxAlive, message.ID, uint32(os.Getpid()))
		case muxNewForward:
			var to struct {
				Reserved string
				Host     string
				Port     uint32
			}
			err := ssh.Unmarshal(message.Rest, &to)
			return message.ID, net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))), err == nil
		default:
			return 0, "", false
		}
	}
}

// receiveFile returns the next file that the client passes, or nil if none comes.
func (c muxClient) receiveFile() *os.File {
	control := make([]byte, syscall.CmsgSpace(4))
	_, n, _, _, err := c.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil
	}
	messages, _ := syscall.ParseSocketControlMessage(control[:n])
	for _, message := range messages {
		if fds, _ := syscall.ParseUnixRights(&message); len(fds) == 1 {
			_ = syscall.SetNonblock(fds[0], true) // so that Close ends a Read
			return os.NewFile(uintptr(fds[0]), "ssh -W")
		}
	}
	return nil
}
