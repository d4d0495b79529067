// Package ipmi speaks IPMI over the network: by itself through go-ipmi, or by
// running ipmitool and ipmipower on some host.
//
// All three repeat a request whose reply is missing, and a BMC carries out every
// copy. So whatever changes something is sent here with repetition turned off.
package ipmi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// DefaultPort is the UDP port of IPMI.
const DefaultPort = 623

// ErrNoService marks a failure to find IPMI at the address at all.
var ErrNoService = errors.New("no IPMI service")

// Config says how to reach a BMC.
type Config struct {
	Host     string
	Port     int
	Username string
	Password secrets.Value
	Timeout  time.Duration // how long the BMC may stay silent
	V15      bool          // IPMI 1.5 in place of 2.0
	// Turn has room for one, and is held while a program talks to the BMC.
	Turn chan struct{}
}

func (c Config) address() string {
	if c.Port == DefaultPort {
		return c.Host
	}
	return net.JoinHostPort(c.Host, strconv.Itoa(c.Port))
}

// Check refuses an account that IPMI cannot carry. The programs would cut it
// short, and waste a try.
func (c Config) Check() error {
	maxPassword := 20
	if c.V15 {
		maxPassword = 16
	}
	switch password := c.Password.Reveal(); {
	case len(c.Username) > 16 || len(password) > maxPassword:
		return fault.Errorf(fault.Usage, "IPMI takes a user name of at most 16 bytes and a password of at most %d; use another credential, or Redfish", maxPassword)
	case strings.ContainsAny(c.Username+password, "\x00\r\n"):
		return fault.Errorf(fault.Usage, "the BMC credential holds a line break or a NUL byte; check where it comes from")
	}
	return nil
}

func (c Config) refusedLogin() error {
	return fault.Mark(fault.Errorf(fault.Unreachable,
		"%s refused the password of %s; check the credential before trying again, as BMCs lock accounts", c.address(), c.Username),
		fault.ErrAuth, fault.ErrNotSent)
}

func (c Config) silence() error {
	return fault.Mark(fault.Errorf(fault.Unreachable, "no answer from %s", c.address()), fault.ErrTimeout)
}

func (c Config) unresolved() error {
	return noService(fault.Errorf(fault.Unreachable, "%s does not resolve", c.Host))
}

func noService(err error) error { return fault.Mark(err, ErrNoService, fault.ErrNotSent) }

// A Link is a way to one BMC, for one goroutine. It logs in when first used.
type Link interface {
	// PowerIsOn reads the power state.
	PowerIsOn(ctx context.Context) (bool, error)
	// Control changes the power state. It is sent once, unless admit refuses. Admit is
	// called when the wait for a turn is over, and maybe on another goroutine.
	Control(ctx context.Context, c Control, admit func(context.Context) error) error
	// Raw sends a chassis command, and returns the data of its answer.
	Raw(ctx context.Context, r Request) ([]byte, error)
	Sensors(ctx context.Context) ([]Sensor, error)
	Events(ctx context.Context) ([]Event, error)
	// Console joins in and out to the serial port until in ends.
	Console(ctx context.Context, in io.Reader, out io.Writer) error
	// Close logs out, after an interrupt too.
	Close(ctx context.Context)
}

// A Control is a power action, with its code and its name in ipmitool and ipmipower.
type Control struct {
	code byte
	word string
}

// The power actions.
var (
	Off   = Control{0, "off"}
	On    = Control{1, "on"}
	Cycle = Control{2, "cycle"}
	Reset = Control{3, "reset"}
	Soft  = Control{5, "soft"}
)

// A Request is a command of the chassis group.
type Request struct {
	name    string
	command byte
	data    []byte
	changes bool // so it is sent once
}

// A refusal is a completion code other than success.
type refusal struct{ request, reason string }

func (r *refusal) Error() string { return fmt.Sprintf("the BMC refused %s: %s", r.request, r.reason) }

func isRefusal(err error) bool {
	_, ok := errors.AsType[*refusal](err)
	return ok
}
