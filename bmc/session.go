package bmc

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
)

// A sharedSession is the one Redfish session of all calls that use an account on a BMC at the
// same time. BMCs have few sessions to give.
type sharedSession struct {
	// Session is used only during the BMC's turn.
	redfish.Session
	// calls counts who may still use the session. The client's mu guards it.
	calls int
}

// redfishSession returns the call's session, which need not be open yet. It returns nil for
// basic authentication. The call must end with leaveSession.
func (c *call) redfishSession() *redfish.Session {
	if !c.endpoint.Session {
		return nil
	}
	if c.session == nil {
		m := c.machine()
		c.client.mu.Lock()
		defer c.client.mu.Unlock()
		if m.sessions[c.endpoint.Credential] == nil {
			m.sessions[c.endpoint.Credential] = new(sharedSession)
		}
		c.session = m.sessions[c.endpoint.Credential]
		c.session.calls++
	}
	return &c.session.Session
}

// leaveSession deletes the call's session, unless another call still uses it. It does so after
// an interrupt too.
func (c *call) leaveSession(ctx context.Context) {
	session := c.session
	if session == nil {
		return
	}
	c.session = nil
	m := c.machine()
	m.turn <- struct{}{}
	defer m.turn.release()

	c.client.mu.Lock()
	session.calls--
	isLast := session.calls == 0
	c.client.mu.Unlock()
	if !isLast || !session.IsOpen() {
		return
	}

	slots := c.client.slots[Redfish]
	slots <- struct{}{}
	defer slots.release()
	d := c.newRedfishDriver(context.WithoutCancel(ctx), &session.Session)
	defer d.conn.Close()
	if err := d.conn.LogOut(ctx); err != nil {
		c.client.options.Note(fmt.Sprintf("the session on %s is left to expire: %v", c.address(), err))
	}
}
