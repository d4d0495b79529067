// Package tunnel starts, finds and stops sshuttle tunnels, which carry this
// machine's connections to some networks through a host that can reach them.
//
// A tunnel is a daemon and outlives the program that started it. All that is kept
// of it is its process id, which is believed only while that process still has the
// tunnel's command line. Package cluster hands out a [Client] for a site.
package tunnel

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Tunnel says what one sshuttle carries, and through which host.
type Tunnel struct {
	Name        string
	Description string
	// Remote is the host at the far end.
	Remote transport.Target
	// Subnets are the CIDRs that the tunnel carries.
	Subnets []string
	// Excludes are the CIDRs, addresses and host names that it leaves out.
	Excludes []string
	// DNS carries name lookups too.
	DNS bool
	// Method is sshuttle's kind of firewall. If it is empty, sshuttle chooses.
	Method string
	// Options are further arguments of sshuttle.
	Options []string
	// Flaw is a mistake that the maker of this definition has found in it. A flaw keeps
	// the tunnel from being started, but not from being listed or stopped.
	Flaw error
}

// Check returns what keeps the tunnel from being started, or nil.
func (t Tunnel) Check() error {
	if err := t.firstFlaw(); err != nil {
		return fault.Errorf(fault.Usage, "the tunnel %s: %w", t.Name, err)
	}
	return nil
}

func (t Tunnel) firstFlaw() error {
	if t.Flaw != nil {
		return t.Flaw
	}
	if len(t.Subnets) == 0 && len(t.Options) == 0 {
		return errors.New("it carries nothing; give it subnets")
	}
	for _, word := range slices.Concat(t.Subnets, t.Excludes) {
		if word == "" || strings.ContainsAny(word[:1], "-@") || strings.ContainsFunc(word, unicode.IsSpace) {
			return fmt.Errorf("%q is no network, address or host name", word)
		}
	}
	for _, option := range t.Options {
		if err := checkOption(option); err != nil {
			return err
		}
	}
	return nil
}

// ownOptions are the options of sshuttle that this package sets, each with its letter.
// They decide whom a tunnel trusts and how it is found again.
var ownOptions = map[string]string{"--ssh-cmd": "e", "--remote": "r", "--daemon": "D", "--pidfile": ""}

// checkOption refuses one of ownOptions in any spelling. sshuttle takes the start of
// a long option, several letters after one dash, and a file of arguments after @.
func checkOption(option string) error {
	if option == "--" || strings.HasPrefix(option, "@") {
		return fmt.Errorf("the option %q hides what sshuttle is told; list its arguments one by one", option)
	}
	name, _, _ := strings.Cut(option, "=")
	letters, hasDash := strings.CutPrefix(option, "-")
	letters = strings.TrimLeft(letters, "vHN") // these take no value, so another option may follow
	for long, letter := range ownOptions {
		asLong := len(name) > len("--") && strings.HasPrefix(long, name)
		asLetter := hasDash && letter != "" && strings.HasPrefix(letters, letter)
		if asLong || asLetter {
			return fmt.Errorf("the option %q would set %s, which clusterctl sets itself; remove it", option, long)
		}
	}
	return nil
}

// Destination returns the far end, as [USER@]HOST.
func (t Tunnel) Destination() string {
	if t.Remote.User == "" {
		return t.Remote.Hostname()
	}
	return t.Remote.User + "@" + t.Remote.Hostname()
}

// arguments returns the arguments of sshuttle. The tunnel's Options come first, since
// the later of two values counts.
func (t Tunnel) arguments(ssh []string, pidFile string) []string {
	args := slices.Clone(t.Options)
	args = append(args, "--daemon", "--pidfile", pidFile)
	args = append(args, "--ssh-cmd", transport.Quote(ssh...))
	args = append(args, "--remote", t.Destination())
	if t.DNS {
		args = append(args, "--dns")
	}
	if t.Method != "" {
		args = append(args, "--method", t.Method)
	}
	for _, exclude := range t.Excludes {
		args = append(args, "--exclude", exclude)
	}
	return append(args, t.Subnets...)
}
