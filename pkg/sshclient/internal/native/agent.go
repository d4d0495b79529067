package native

import (
	"errors"
	"io"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

type agentConn struct {
	agent.Agent
	io.Closer
}

// agentKeys gives none for an agent that is absent or hangs: files may still do.
func (k *keyring) agentKeys(socket string, patience time.Duration) []key {
	for range 2 { // the second time after a connection that has gone stale
		if _, ok := k.agents[socket]; !ok {
			conn, err := net.DialTimeout("unix", socket, patience)
			if err != nil {
				return nil
			}
			k.agents[socket] = agentConn{Agent: agent.NewClient(conn), Closer: conn}
		}
		a := k.agents[socket]
		hanging := time.AfterFunc(patience/4, func() { _ = a.Close() })
		signers, err := a.Signers()
		if hanging.Stop() && err == nil {
			var keys []key
			for _, signer := range signers {
				if public, err := ssh.ParsePublicKey(signer.PublicKey().Marshal()); err == nil {
					keys = append(keys, key{public: public, signer: signer})
				}
			}
			return keys
		}
		_ = a.Close()
		delete(k.agents, socket)
	}
	return nil
}

func (k *keyring) close() (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, a := range k.agents {
		err = errors.Join(err, a.Close())
	}
	k.lists = nil
	return err
}
