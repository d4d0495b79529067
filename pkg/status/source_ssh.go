package status

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func (s *survey) logIn(ctx context.Context) {
	// Every node would wait out its timeout for a jump host that is silent.
	var jumpFailure atomic.Pointer[error]
	results := fanout.Map(ctx, s.set, fanout.Options{Name: "ssh", Limit: s.shell.Limit}, func(ctx context.Context, name string) (answer Login, _ error) {
		target := s.shell.Target(name)
		if failure := jumpFailure.Load(); failure != nil && len(target.Via) > 0 {
			return Login{}, *failure
		}
		err := s.site.InTurn(ctx, func(runner transport.Runner) error {
			return s.clock.bound(ctx, func(ctx context.Context) (err error) {
				answer, err = introduce(ctx, runner, target, s.clock.onHost(s.shell.Timeout))
				return err
			})
		})
		if errors.Is(err, sshclient.ErrJumpHost) && len(target.Via) > 0 {
			jumpFailure.Store(&err)
		}
		return answer, err
	})
	for _, r := range results {
		s.nodes[r.Node].SSH = reading(loginOf(r.Value, r.Err))
	}
}

// introduction prints the uptime, and then the address of each network card, bonded ones too.
const introduction = `cat /proc/uptime || exit
cat /sys/class/net/*/address /sys/class/net/*/bonding_slave/perm_hwaddr 2>/dev/null
exit 0`

func introduce(ctx context.Context, runner transport.Runner, target transport.Target, timeout time.Duration) (Login, error) {
	command := transport.Script(introduction)
	command.Timeout = timeout
	out, err := transport.Output(ctx, runner, target, "cat", command)
	if err != nil {
		return Login{}, cmp.Or(errors.Unwrap(err), err) // without the program and the host, so that nodes fail alike
	}
	uptime, cards, _ := strings.Cut(string(out), "\n")
	word, _, _ := strings.Cut(uptime, " ")
	seconds, err := strconv.ParseFloat(word, 64)
	if err != nil {
		return Login{}, errors.New("/proc/uptime does not start with a number")
	}
	return Login{State: SSHWorks, Uptime: time.Duration(seconds * float64(time.Second)), cards: cards}, nil
}

// loginOf returns an error only if the failure says nothing about the node.
func loginOf(answer Login, err error) (Login, error) {
	login := Login{State: SSHSilent, Err: err}
	switch class := fault.Of(err); {
	case err == nil:
		return answer, nil
	case class == fault.Usage, class == fault.Interrupted, errors.Is(err, sshclient.ErrJumpHost):
		return Login{}, err
	case errors.Is(err, fault.ErrTrust):
		login.State = SSHUntrusted
	case errors.Is(err, fault.ErrAuth), class == fault.Failed && !errors.Is(err, fault.ErrTimeout):
		login.State = SSHDenied
	case strings.Contains(err.Error(), "connection refused"): // a jump host and OpenSSH pass on only the words
		login.State = SSHClosed
	}
	return login, nil
}

// onlyEthernet reports whether each GUID was guessed from a MAC that the node has on an Ethernet
// card. An InfiniBand port shows a longer address, and an adapter that has died shows none.
func (n *Node) onlyEthernet() bool {
	cards := strings.Fields(n.SSH.Value.cards)
	return n.guessedGUID() && !slices.ContainsFunc(n.identities, func(id fabric.Identity) bool {
		return !slices.Contains(cards, id.Hardware.String())
	})
}

func (n *Node) guessedGUID() bool { return len(n.identities) > 0 && n.identities[0].Guessed }
