// Package ipmi speaks IPMI over the network: by itself through go-ipmi, or by
// running ipmitool and ipmipower on some host.
//
// All three repeat a request whose reply is missing, and a BMC carries out every
// copy. So whatever changes something is sent here with repetition turned off.
//
// A [Link] is the way to one BMC. [Native] returns one that uses go-ipmi, and
// [Worker.Link] one that uses the programs.
package ipmi

import (
	"bytes"
	"context"
	"encoding/hex"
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

var errConsoleInUse = errors.New("someone else has this console open")

// A Link is a way to one BMC, for one goroutine. It logs in when it is first used.
type Link interface {
	fruReader
	// PowerIsOn reads the power state.
	PowerIsOn(ctx context.Context) (bool, error)
	// Control changes the power state. The request is sent once, unless admit refuses. The
	// link calls admit when the wait for a turn is over, maybe on another goroutine.
	Control(ctx context.Context, c Control, admit func(context.Context) error) error
	// Raw sends a command, and returns the data of its answer.
	Raw(ctx context.Context, r Request) ([]byte, error)
	// Sensors reads the sensors that have a value or a state.
	Sensors(ctx context.Context) ([]Sensor, error)
	// Events reads the system event log.
	Events(ctx context.Context) ([]Event, error)
	// Console joins in and out to the serial port until in ends.
	Console(ctx context.Context, in io.Reader, out io.Writer) error
	// Close logs out, after an interrupt too.
	Close(ctx context.Context)
}

// A Control is a power action.
type Control struct {
	code byte   // in the Chassis Control command
	word string // in ipmitool and ipmipower
}

// The power actions.
var (
	Off   = Control{code: 0, word: "off"}
	On    = Control{code: 1, word: "on"}
	Cycle = Control{code: 2, word: "cycle"}
	Reset = Control{code: 3, word: "reset"}
	Soft  = Control{code: 5, word: "soft"}
)

// A Request is a command with its data.
type Request struct {
	name    string // for messages
	group   byte   // the network function; zero is the chassis
	command byte
	data    []byte
	changes bool // the request changes something, and so is sent only once
	secret  bool // the data holds a password, and so stays off command lines
	// admit, if set, is called as in [Link.Control], and can refuse the request.
	admit func(context.Context) error
}

// The groups of commands, beside that of the chassis.
const (
	appGroup     = 0x06
	storageGroup = 0x0a
)

// Config says how to reach a BMC.
type Config struct {
	Host     string
	Port     int
	Username string
	Password secrets.Value
	// Kg is the BMC's key, as text or as 0x and hexadecimal digits. It is empty if there is none.
	Kg secrets.Value
	// Privilege is user, operator or administrator.
	Privilege string
	// Timeout is how long the BMC may stay silent.
	Timeout time.Duration
	// V15 speaks IPMI 1.5 in place of 2.0.
	V15 bool
	// Turn is the BMC's lock, a channel with room for one. It is held while a program
	// talks to the BMC.
	Turn chan struct{}

	// hasLoggedIn is set by a link once the BMC has taken the password.
	hasLoggedIn bool
}

// Check refuses an account that IPMI cannot carry. The programs would cut the account
// short, and waste one of the tries that a BMC allows.
func (c Config) Check() error {
	maxPassword := 20
	if c.V15 {
		maxPassword = 16
	}
	password := c.Password.Reveal()
	if len(c.Username) > 16 || len(password) > maxPassword {
		return fault.Errorf(fault.Usage,
			"IPMI takes a user name of at most 16 bytes and a password of at most %d; use another credential, or Redfish",
			maxPassword)
	}
	if strings.ContainsAny(c.Username+password, "\x00\r\n") {
		return fault.Errorf(fault.Usage, "the BMC credential holds a line break or a NUL byte; check where it comes from")
	}
	key, err := c.key()
	if len(key) > 0 && c.V15 {
		return fault.Errorf(fault.Usage, "IPMI 1.5 has no Kg key; change bmc.ipmi.driver, or leave out kgCredential")
	}
	return err
}

// mayResendLogin is false where that could repeat a wrong password, and so lock the account:
// IPMI 1.5 answers one with silence.
func (c Config) mayResendLogin() bool { return c.hasLoggedIn || !c.V15 }

// key returns the bytes of the Kg key, without the zeros that fill it up.
func (c Config) key() ([]byte, error) {
	const maxKey = 20
	key := []byte(c.Kg.Reveal())
	if digits, isHex := strings.CutPrefix(c.Kg.Reveal(), "0x"); isHex {
		var err error
		key, err = hex.DecodeString(digits)
		if err != nil { // its text would show a part of the key
			return nil, fault.Errorf(fault.Usage, "the Kg key starts with 0x, but pairs of hexadecimal digits do not follow")
		}
	}
	if len(key) > maxKey {
		return nil, fault.Errorf(fault.Usage, "a Kg key has at most %d bytes; write 0x before one in hexadecimal", maxKey)
	}
	return bytes.TrimRight(key, "\x00"), nil
}

// address returns the host, with the port unless that is the default.
func (c Config) address() string {
	if c.Port == DefaultPort {
		return c.Host
	}
	return net.JoinHostPort(c.Host, strconv.Itoa(c.Port))
}

func (c Config) wrongPasswordError() error {
	doubt := ""
	if c.V15 {
		doubt = ", or a packet was lost, which IPMI 1.5 does not tell apart"
	}
	err := fault.Errorf(fault.Unreachable,
		"%s refused the password of %s%s; check the credential before trying again, as BMCs lock accounts",
		c.address(), c.Username, doubt)
	return fault.Mark(err, fault.ErrAuth, fault.ErrNotSent)
}

// wrongKeyError is for a login that failed in its last step, after the password had passed.
func (c Config) wrongKeyError() error {
	advice := "it has a Kg key; name that in bmc.ipmi.kgCredential, and use the backend ipmitool or ipmipower"
	if c.Kg.Reveal() != "" {
		advice = "not the Kg key; check kgCredential"
	}
	return notSent(fault.Errorf(fault.Unreachable, "%s took the password, but %s", c.address(), advice))
}

func (c Config) privilegeError() error {
	return notSent(fault.Errorf(fault.Unreachable,
		"%s does not give %s the privilege level %s; set bmc.ipmi.privilege to the account's level",
		c.address(), c.Username, c.Privilege))
}

func (c Config) noAnswerError() error {
	err := fault.Errorf(fault.Unreachable, "no answer from %s", c.address())
	return fault.Mark(err, fault.ErrTimeout)
}

func (c Config) unresolvedError() error {
	return noService(fault.Errorf(fault.Unreachable, "%s does not resolve", c.Host))
}

func noService(err error) error { return fault.Mark(err, ErrNoService, fault.ErrNotSent) }

func notSent(err error) error { return fault.Mark(err, fault.ErrNotSent) }

func outcomeUnknown(err error) error { return fault.Mark(err, fault.ErrOutcomeUnknown) }

// unreachable raises the class of err to at least [fault.Unreachable].
func unreachable(err error) error { return fault.Wrap(max(fault.Unreachable, fault.Of(err)), err) }

// A refusal is an answer whose completion code is not success.
type refusal struct {
	request string
	reason  string
}

func (r *refusal) Error() string { return fmt.Sprintf("the BMC refused %s: %s", r.request, r.reason) }

func isRefusal(err error) bool {
	_, ok := errors.AsType[*refusal](err)
	return ok
}
