package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A call is one operation on one BMC. It consists of visits. Between its visits it
// holds neither a connection nor a place within the limits.
type call struct {
	*BMC
	// worker is nil unless IPMI goes through ipmitool or ipmipower.
	worker *ipmi.Worker
	// link is made by the first visit over IPMI.
	link ipmi.Link
	// session is set by the first visit over Redfish, if the endpoint asks for sessions.
	session *sharedSession
	// guard is nil for an operation that neither stops nor starts a node.
	guard *change.Guard
	// neighbours are the other nodes that the request may reach.
	neighbours nodeset.Set
}

// A machine is what a Client knows about the BMC at one address, which may serve several nodes.
type machine struct {
	// turn has one place, so that the BMC gets one request at a time.
	turn semaphore
	// refusedLogins are by the credential's name. The client's mu guards them.
	refusedLogins map[string]refusedLogin
	// sessions are by the credential's name. The client's mu guards the map.
	sessions map[string]*sharedSession
}

func (b *BMC) machine() *machine {
	address := b.address()
	b.client.mu.Lock()
	defer b.client.mu.Unlock()
	m := b.client.machines[address]
	if m == nil {
		m = &machine{turn: make(semaphore, 1), refusedLogins: map[string]refusedLogin{}, sessions: map[string]*sharedSession{}}
		b.client.machines[address] = m
	}
	return m
}

// runOne does an operation on one BMC.
func runOne[T any](ctx context.Context, b *BMC, op operation[T]) (T, error) {
	defer b.client.finishCall(ctx)
	c := &call{BMC: b}
	defer c.leaveSession(ctx)
	if tools := b.client.tools; tools != nil {
		c.worker = ipmi.NewBatcher(ctx, tools, []int{1}).Join()
	}
	return op(ctx, c)
}

// admit asks the guard whether a request may go to the node now.
func (c *call) admit(ctx context.Context) error {
	node, err := nodeset.Of(c.node)
	if err != nil {
		return notSent(err)
	}
	return c.guard.Admit(ctx, node.Union(c.neighbours))
}

// read visits the BMC over each protocol until one answers, if only in part. It returns the last protocol tried.
func (c *call) read(ctx context.Context, work func(driver) error) (Protocol, error) {
	return c.tryProtocols(ctx, work, func(err error) bool { return !errors.Is(err, ErrIncomplete) })
}

// change visits the BMC over the first protocol that it has, and returns that protocol.
func (c *call) change(ctx context.Context, work func(driver) error) (Protocol, error) {
	return c.tryProtocols(ctx, work, func(err error) bool { return isNoService(err) && wasNotSent(err) })
}

// tryProtocols visits the BMC over its protocols in order, for as long as mayTryNext accepts
// the error. The error that it returns tells of every protocol that was tried.
func (c *call) tryProtocols(ctx context.Context, work func(driver) error, mayTryNext func(error) bool) (Protocol, error) {
	var protocol Protocol
	var err error
	var earlier []string
	// class is that of a final error, or else that of the first protocol that was there.
	var class fault.Class
	for _, next := range c.endpoint.Order {
		if err != nil {
			earlier = append(earlier, fmt.Sprintf("%s: %v", protocol, err))
		}
		protocol = next
		err = c.visit(ctx, protocol, work)
		if err == nil {
			return protocol, nil
		}
		if isFinal(err) {
			class = fault.Of(err)
			break
		}
		if class == fault.OK && !isNoService(err) {
			class = fault.Of(err)
		}
		if !mayTryNext(err) || ctx.Err() != nil {
			break
		}
	}
	if len(earlier) == 0 {
		return protocol, err
	}
	// Only the last error keeps its marks, since it alone says how far a change got.
	class = cmp.Or(class, fault.Of(err))
	return protocol, fault.Errorf(class, "%s; %s: %w", strings.Join(earlier, "; "), protocol, err)
}

// visit waits for the BMC's turn, and calls work with a driver for the protocol.
func (c *call) visit(ctx context.Context, protocol Protocol, work func(driver) error) error {
	m := c.machine()
	// ipmitool and ipmipower wait for their turns when they run, for all their BMCs at once.
	if protocol != IPMI || c.worker == nil {
		if err := m.turn.acquire(ctx); err != nil {
			return err
		}
		defer m.turn.release()
		slots := c.client.slots[protocol]
		if err := slots.acquire(ctx); err != nil {
			return err
		}
		defer slots.release()
	}
	if err := c.recentRefusal(m); err != nil {
		return err
	}

	err := c.withDriver(ctx, protocol, work)
	if errors.Is(err, context.DeadlineExceeded) && fault.Of(err) == fault.Failed {
		err = fault.Errorf(fault.Unreachable, "no answer from %s in time: %w", c.address(), err)
		err = fault.Mark(err, fault.ErrTimeout)
	}
	if errors.Is(err, fault.ErrAuth) {
		c.rememberRefusal(m, err)
	}
	if err == nil {
		c.resetRefusals()
	}
	return err
}

// withDriver calls work with a driver, and closes the driver's connection afterwards.
func (c *call) withDriver(ctx context.Context, protocol Protocol, work func(driver) error) error {
	if protocol == Redfish {
		d := c.newRedfishDriver(ctx, c.redfishSession())
		defer d.conn.Close()
		return work(d)
	}
	if err := c.checkIPMI(); err != nil {
		// With an account that IPMI cannot carry, the protocol is as good as absent.
		return fault.Mark(fault.Wrap(fault.Unreachable, err), ipmi.ErrNoService, fault.ErrNotSent)
	}
	link := c.ipmiLink()
	defer link.Close(ctx)
	return work(ipmiDriver{link: link, username: c.credential.Username})
}

// ipmiLink returns the call's way to its BMC over IPMI.
func (c *call) ipmiLink() ipmi.Link {
	config := c.ipmiConfig()
	switch {
	case c.link != nil:
	case c.worker != nil:
		c.link = c.worker.Link(config)
	default:
		c.link = ipmi.Native(config, c.client.options.IPMI.Dial)
	}
	return c.link
}

func (b *BMC) ipmiConfig() ipmi.Config {
	o := b.client.options.IPMI
	return ipmi.Config{
		Host:      b.host,
		Port:      cmp.Or(b.port, ipmi.DefaultPort),
		Username:  b.credential.Username,
		Password:  b.credential.Password,
		Kg:        b.kg,
		Privilege: string(cmp.Or(b.endpoint.Privilege, PrivilegeAdministrator)),
		Timeout:   o.Timeout,
		V15:       o.Version15,
		Turn:      b.machine().turn,
	}
}
