package native

import (
	"errors"
	"io"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// An agentConn is a connection to an ssh agent.
type agentConn struct {
	agent.Agent
	io.Closer
}

// agentKeys returns the keys of the agent at the socket. It returns none for an agent
// that is absent or hangs, since files may still do. The caller holds mu.
func (k *keyring) agentKeys(socket string, timeout time.Duration) []key {
	for range 2 { // the second try replaces a connection that has gone stale
		a, connected := k.agents[socket]
		if !connected {
			conn, err := net.DialTimeout("unix", socket, timeout)
			if err != nil {
				return nil
			}
			a = agentConn{Agent: agent.NewClient(conn), Closer: conn}
			k.agents[socket] = a
		}
		if keys, ok := a.keys(timeout / 4); ok {
			return keys
		}
		_ = a.Close()
		delete(k.agents, socket)
	}
	return nil
}

// keys lists the agent's keys. It reports false if the agent fails or does not answer in time.
func (a agentConn) keys(timeout time.Duration) (keys []key, ok bool) {
	timer := time.AfterFunc(timeout, func() { _ = a.Close() })
	signers, err := a.Signers()
	inTime := timer.Stop()
	if err != nil || !inTime {
		return nil, false
	}
	for _, signer := range signers {
		// The agent's own type for a key does not tell whether it is a certificate.
		public, err := ssh.ParsePublicKey(signer.PublicKey().Marshal())
		if err == nil {
			keys = append(keys, key{public: public, signer: signer})
		}
	}
	return keys, true
}

// close ends the connections to the agents.
func (k *keyring) close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	var errs []error
	for _, a := range k.agents {
		errs = append(errs, a.Close())
	}
	k.lists = nil
	return errors.Join(errs...)
}
