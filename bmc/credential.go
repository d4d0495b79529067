package bmc

import (
	"context"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// lockoutMemory is how long a refused password is not tried again on the same BMC. BMCs
// lock an account after a few wrong tries.
const lockoutMemory = 5 * time.Minute

// WithCredential returns a Client that logs in to every BMC with the credential of that name,
// whatever the endpoints say. It shares limits, credentials and pins with c.
func (c *Client) WithCredential(name string) *Client {
	other := *c
	other.credentialName = name
	return &other
}

// fetchCredential gives b its account, which the BMC sees only with the first request.
func (b *BMC) fetchCredential(ctx context.Context, failures map[string]error) error {
	credential, err := b.client.credential(ctx, b.endpoint.Credential, b.node, failures)
	if err != nil {
		return err
	}
	b.credential = credential
	if b.endpoint.KgCredential != "" && b.client.tools != nil && slices.Contains(b.endpoint.Order, IPMI) {
		key, err := b.client.credential(ctx, b.endpoint.KgCredential, b.node, failures)
		if err != nil {
			return err
		}
		b.kg = key.Password
	}
	if b.endpoint.Order[0] == IPMI {
		return b.checkIPMI()
	}
	if credential.Username == "" {
		return fault.Errorf(fault.Usage,
			"Redfish needs a user name; give the BMC credential a username, or use IPMI alone")
	}
	return nil
}

// checkIPMI refuses an account or a key that the backend cannot carry.
func (b *BMC) checkIPMI() error {
	if b.endpoint.KgCredential != "" && b.client.tools == nil {
		return fault.Errorf(fault.Usage, "the native IPMI backend cannot use a Kg key; set bmc.ipmi.backend to ipmitool or ipmipower")
	}
	return b.ipmiConfig().Check()
}

// credential returns a node's account of that name.
//
// The nodes of one call share failures, which has the errors by the credential's name. That
// way nobody is asked twice for a password that cannot be had. The Client keeps no failure,
// since the cause, such as a missing password file, may be mended before the next call.
func (c *Client) credential(ctx context.Context, name, node string, failures map[string]error) (Credential, error) {
	if err := failures[name]; err != nil {
		return Credential{}, err
	}
	if err := c.credentialLock.acquire(ctx); err != nil {
		return Credential{}, err
	}
	defer c.credentialLock.release()
	if c.options.NodeCredential != nil {
		credential, err := c.options.NodeCredential(ctx, name, node)
		return credential, lookUpError(ctx, err)
	}
	if credential, known := c.credentials[name]; known {
		return credential, nil
	}
	credential, err := c.options.Credential(ctx, name)
	if err != nil {
		failures[name] = lookUpError(ctx, err)
		return Credential{}, failures[name]
	}
	c.credentials[name] = credential
	return credential, nil
}

// lookUpError gives its class to the error, if any, of looking a credential up.
func lookUpError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return notSent(ctx.Err())
	default:
		return atLeast(fault.Usage, err)
	}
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

func (b *BMC) forgetRefusal() {
	m := b.machine()
	b.client.mu.Lock()
	defer b.client.mu.Unlock()
	delete(m.refusedLogins, b.endpoint.Credential)
}
