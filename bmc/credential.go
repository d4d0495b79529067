package bmc

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// lockoutMemory is how long a refused password is not tried again on the same BMC. BMCs
// lock an account after a few wrong tries.
const lockoutMemory = 5 * time.Minute

// fetchCredential gives b its account, which the BMC sees only with the first request.
//
// The nodes of one call share failures, which has the errors by the credential's name. That
// way nobody is asked twice for a password that cannot be had.
func (b *BMC) fetchCredential(ctx context.Context, failures map[string]error) error {
	name := b.endpoint.Credential
	if err := failures[name]; err != nil {
		return err
	}
	credential, err := b.client.credential(ctx, name)
	if err != nil {
		failures[name] = err
		return err
	}
	b.credential = credential
	if b.endpoint.Order[0] == IPMI {
		return b.ipmiConfig().Check()
	}
	if credential.Username == "" {
		return fault.Errorf(fault.Usage,
			"Redfish needs a user name; give the BMC credential a username, or use IPMI alone")
	}
	return nil
}

// credential returns the account of that name. It keeps no failure, since the cause, such
// as a missing password file, may be mended before the next call.
func (c *Client) credential(ctx context.Context, name string) (Credential, error) {
	if err := c.credentialLock.acquire(ctx); err != nil {
		return Credential{}, err
	}
	defer c.credentialLock.release()
	if credential, known := c.credentials[name]; known {
		return credential, nil
	}
	credential, err := c.options.Credential(ctx, name)
	if err != nil && ctx.Err() != nil {
		return Credential{}, notSent(ctx.Err())
	}
	if err != nil {
		return Credential{}, atLeast(fault.Usage, err)
	}
	c.credentials[name] = credential
	return credential, nil
}

// A refusedLogin is the latest time that a BMC refused a password.
type refusedLogin struct {
	err error
	at  time.Time
}

// recentRefusal returns the error with which the BMC has lately refused b's password, or nil.
func (b *BMC) recentRefusal(m *machine) error {
	b.client.mu.Lock()
	defer b.client.mu.Unlock()
	refused := m.refusedLogins[b.endpoint.Credential]
	if time.Since(refused.at) < lockoutMemory {
		return refused.err
	}
	return nil
}

func (b *BMC) rememberRefusal(m *machine, err error) {
	b.client.mu.Lock()
	defer b.client.mu.Unlock()
	m.refusedLogins[b.endpoint.Credential] = refusedLogin{err: err, at: time.Now()}
}
