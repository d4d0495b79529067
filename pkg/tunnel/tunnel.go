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
	Name, Description string
	Remote            transport.Target
	// Subnets are CIDRs. Excludes may also be addresses and host names.
	Subnets, Excludes []string
	// DNS carries name lookups too.
	DNS bool
	// Method is sshuttle's kind of firewall; it chooses one if this is empty.
	Method string
	// Options are further arguments of sshuttle.
	Options []string
	// Flaw is what whoever made this definition found wrong with it. It keeps the
	// tunnel from being started, but not from being listed or stopped.
	Flaw error
}

// Check returns what keeps the tunnel from being started, or nil.
func (t Tunnel) Check() error {
	flaws := []error{t.Flaw}
	if len(t.Subnets) == 0 && len(t.Options) == 0 {
		flaws = append(flaws, errors.New("it carries nothing; give it subnets"))
	}
	for _, word := range slices.Concat(t.Subnets, t.Excludes) {
		if word == "" || strings.ContainsAny(word[:1], "-@") || strings.ContainsFunc(word, unicode.IsSpace) {
			flaws = append(flaws, fmt.Errorf("%q is no network, address or host name", word))
		}
	}
	for _, option := range t.Options {
		flaws = append(flaws, checkOption(option))
	}
	if i := slices.IndexFunc(flaws, func(err error) bool { return err != nil }); i >= 0 {
		return fault.Errorf(fault.Usage, "the tunnel %s: %w", t.Name, flaws[i])
	}
	return nil
}

// ownOptions decide whom a tunnel trusts and how it is found again.
var ownOptions = map[string]string{"--ssh-cmd": "e", "--remote": "r", "--daemon": "D", "--pidfile": ""}

// checkOption knows that sshuttle takes the start of a long option, several letters
// after one dash, and a file of arguments after @.
func checkOption(option string) error {
	if option == "--" || strings.HasPrefix(option, "@") {
		return fmt.Errorf("the option %q hides what sshuttle is told; list its arguments one by one", option)
	}
	name, _, _ := strings.Cut(option, "=")
	letters, isShort := strings.CutPrefix(option, "-")
	letters = strings.TrimLeft(letters, "vHN") // those that take no value
	for long, letter := range ownOptions {
		if len(name) > 2 && strings.HasPrefix(long, name) || isShort && letter != "" && strings.HasPrefix(letters, letter) {
			return fmt.Errorf("the option %q would set %s, which clusterctl sets itself; remove it", option, long)
		}
	}
	return nil
}

// Destination is the far end, as [USER@]HOST.
func (t Tunnel) Destination() string {
	if t.Remote.User == "" {
		return t.Remote.Hostname()
	}
	return t.Remote.User + "@" + t.Remote.Hostname()
}

// arguments has ours after the options, since of two the later counts.
func (t Tunnel) arguments(ssh []string, pidFile string) []string {
	args := slices.Concat(t.Options, []string{"--daemon", "--pidfile", pidFile, "--ssh-cmd", transport.Quote(ssh...), "--remote", t.Destination()})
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
