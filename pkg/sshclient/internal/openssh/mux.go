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

// A muxClient is an ssh that takes us for its master.
type muxClient struct{ *net.UnixConn }

func (c muxClient) send(words ...uint32) {
	_ = binary.Write(c, binary.BigEndian, append([]uint32{uint32(4 * len(words))}, words...)) // the next read fails too
}

// awaitRequest reads no byte beyond the request, since files come with those.
func (c muxClient) awaitRequest() (id uint32, address string, ok bool) {
	for c.send(muxHello, muxVersion); ; {
		var size uint32
		if binary.Read(c, binary.BigEndian, &size) != nil || size > maxMuxMessage {
			return 0, "", false
		}
		var message struct {
			Type, ID uint32
			Rest     []byte `ssh:"rest"`
		}
		data := make([]byte, size)
		if _, err := io.ReadFull(c, data); err != nil || ssh.Unmarshal(data, &message) != nil {
			return 0, "", false
		}
		switch message.Type {
		case muxHello:
		case muxAliveCheck:
			c.send(muxAlive, message.ID, uint32(os.Getpid()))
		default:
			var to struct {
				Reserved, Host string
				Port           uint32
			}
			ok = message.Type == muxNewForward && ssh.Unmarshal(message.Rest, &to) == nil
			return message.ID, net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))), ok
		}
	}
}

// receiveFile returns nil if none comes.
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
