package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// lockoutMemory is how long a refused password is not tried again on that BMC.
const lockoutMemory = 5 * time.Minute

// A driver is one protocol's way to do things, during one visit.
type driver interface {
	power(ctx context.Context) (PowerState, error)
	// canCycle is false where firmware has no cycle, but can power off and on.
	canCycle(ctx context.Context) (bool, error)
	// act sends an action, unless admit refuses. It calls admit after all else that takes time.
	act(ctx context.Context, action PowerAction, admit func(context.Context) error) error
	boot(ctx context.Context) (Boot, error)
	setBoot(ctx context.Context, r BootRequest) (Boot, error)
	identify(ctx context.Context, on bool) error
	problems(ctx context.Context) ([]Problem, error)
	sensors(ctx context.Context) ([]Sensor, error)
	log(ctx context.Context) ([]LogEntry, error)
}

// A call is one operation on one BMC. It consists of visits, between which it
// holds neither a connection nor a place within the limits.
type call struct {
	*BMC
	seat  *ipmi.Seat // nil unless IPMI may go through the programs
	link  ipmi.Link
	guard *change.Guard
	// neighbours are the other nodes that the request may reach.
	neighbours nodeset.Set
}

// admit asks the guard whether a request may go to the node now.
func (k *call) admit(ctx context.Context) error {
	node, err := nodeset.Of(k.node)
	if err != nil {
		return notSent(err)
	}
	return k.guard.Admit(ctx, node.Union(k.neighbours))
}

// An operation is the work for one node.
type operation[T any] func(ctx context.Context, k *call) (T, error)

func (k *call) visit(ctx context.Context, protocol Protocol, f func(driver) error) (err error) {
	c, m := k.client, k.machine()
	// The programs take their places when they run, for all their BMCs at once.
	if protocol != IPMI || k.seat == nil {
		for _, places := range []chan struct{}{m.turn, c.slots[protocol]} {
			if err := take(ctx, places); err != nil {
				return err
			}
			defer func() { <-places }()
		}
	}
	c.mu.Lock()
	refused := m.refusals[k.endpoint.Credential]
	c.mu.Unlock()
	if time.Since(refused.at) < lockoutMemory {
		return refused.err
	}
	defer func() {
		if errors.Is(err, context.DeadlineExceeded) && fault.Of(err) == fault.Failed {
			err = fault.Mark(fault.Errorf(fault.Unreachable, "no answer from %s in time: %w", k.key(), err), fault.ErrTimeout)
		}
		if errors.Is(err, fault.ErrAuth) {
			c.mu.Lock()
			defer c.mu.Unlock()
			m.refusals[k.endpoint.Credential] = refusal{err, time.Now()}
		}
	}()

	if protocol == Redfish {
		d := k.openRedfish(ctx)
		defer d.conn.Close()
		return f(d)
	}
	if err := k.ipmiConfig().Check(); err != nil {
		return fault.Mark(fault.Wrap(fault.Unreachable, err), ipmi.ErrNoService, fault.ErrNotSent)
	}
	defer k.ipmiLink().Close(ctx)
	return f(ipmiDriver{k.link})
}

func (k *call) ipmiLink() ipmi.Link {
	if k.link == nil && k.seat != nil {
		k.link = k.seat.Link(k.ipmiConfig())
	} else if k.link == nil {
		k.link = ipmi.Native(k.ipmiConfig(), ipmi.Dialer(k.client.options.IPMI.Dial))
	}
	return k.link
}

func (b *BMC) ipmiConfig() ipmi.Config {
	o := b.client.options.IPMI
	return ipmi.Config{
		Host: b.host, Port: cmp.Or(b.port, ipmi.DefaultPort), Username: b.credential.Username, Password: b.credential.Password,
		Timeout: o.Timeout, V15: o.Version15, Turn: b.machine().turn,
	}
}

// read visits over each protocol until one answers.
func (k *call) read(ctx context.Context, f func(driver) error) (Protocol, error) {
	return k.try(ctx, f, func(error) bool { return true })
}

// change visits over the first protocol that is there.
func (k *call) change(ctx context.Context, f func(driver) error) (Protocol, error) {
	return k.try(ctx, f, func(err error) bool { return isAbsent(err) && errors.Is(fault.Delivery(err), fault.ErrNotSent) })
}

func (k *call) try(ctx context.Context, f func(driver) error, mayGoOn func(error) bool) (protocol Protocol, err error) {
	var earlier []string
	var class fault.Class // of the first protocol that was there
	for i := range k.endpoint.Order {
		if i > 0 {
			earlier = append(earlier, fmt.Sprintf("%s: %v", protocol, err))
		}
		protocol = k.endpoint.Order[i]
		if err = k.visit(ctx, protocol, f); err == nil {
			return protocol, nil
		}
		if isFinal(err) {
			class = fault.Of(err)
			break
		}
		if !isAbsent(err) {
			class = cmp.Or(class, fault.Of(err))
		}
		if !mayGoOn(err) || ctx.Err() != nil {
			break
		}
	}
	if len(earlier) > 0 {
		// Only the last error keeps its marks, since it alone says how far a change got.
		err = fault.Errorf(cmp.Or(class, fault.Of(err)), "%s; %s: %w", strings.Join(earlier, "; "), protocol, err)
	}
	return protocol, err
}

func isAbsent(err error) bool {
	return errors.Is(err, redfish.ErrNoService) || errors.Is(err, ipmi.ErrNoService)
}

// isFinal reports whether no other protocol, and no later try, may follow err.
func isFinal(err error) bool {
	class := fault.Of(err)
	return class == fault.Interrupted || class == fault.Usage || errors.Is(err, fault.ErrAuth) || errors.Is(err, fault.ErrTrust)
}

// reading makes an operation of a driver's method.
func reading[T any](method func(driver, context.Context) (T, error)) operation[T] {
	return func(ctx context.Context, k *call) (value T, err error) {
		_, err = k.read(ctx, func(d driver) (err error) {
			value, err = method(d, ctx)
			return err
		})
		return value, err
	}
}

// overRedfish makes an operation of what IPMI cannot do.
func overRedfish[T any](method func(*redfishDriver, context.Context) (T, error)) operation[T] {
	return func(ctx context.Context, k *call) (value T, err error) {
		err = k.visit(ctx, Redfish, func(d driver) (err error) {
			value, err = method(d.(*redfishDriver), ctx)
			return err
		})
		return value, err
	}
}

func notSent(err error) error { return fault.Mark(err, fault.ErrNotSent) }

func unsupported(format string, args ...any) error {
	return fault.Mark(fmt.Errorf(format, args...), errors.ErrUnsupported, fault.ErrNotSent)
}

// afterSending explains the failure of a step that followed a change. It drops
// marks that would call the change safe to repeat.
func afterSending(done string, err error) error {
	class := fault.Of(err)
	explained := fault.Errorf(class, "%s, but %s", done, err.Error())
	for _, mark := range []error{fault.ErrTimeout, fault.ErrAuth, fault.ErrTrust, context.Canceled} {
		if errors.Is(err, mark) {
			explained = fault.Mark(explained, mark)
		}
	}
	if class != fault.Failed {
		return fault.Mark(explained, fault.ErrOutcomeUnknown)
	}
	return explained
}
