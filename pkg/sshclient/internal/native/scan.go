package native

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/penalty"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// keyFamilies has the algorithms for each type of key. A certificate comes first,
// since it holds the plain key too.
var keyFamilies = [][]string{
	{ssh.CertAlgoED25519v01, ssh.KeyAlgoED25519},
	{ssh.CertAlgoECDSA256v01, ssh.KeyAlgoECDSA256},
	{ssh.CertAlgoECDSA384v01, ssh.KeyAlgoECDSA384},
	{ssh.CertAlgoECDSA521v01, ssh.KeyAlgoECDSA521},
	{ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.CertAlgoRSAv01, ssh.KeyAlgoRSA},
}

// An Opener makes a connection to a host's ssh port.
type Opener func(context.Context) (net.Conn, error)

// Scan returns the host's key or certificate of each type, with one handshake for
// each and no login. The host has proved that it holds them. If open is nil the
// host is dialled from here.
func (p *Pool) Scan(ctx context.Context, rt *route.Route, open Opener) ([]ssh.PublicKey, error) {
	var keys []ssh.PublicKey
	for wanted := slices.Clone(keyFamilies); len(wanted) > 0; {
		if err := p.Penalties.Await(ctx, rt); err != nil {
			return nil, err
		}
		var shown *greeting
		err := rt.Retry(ctx, func() (err error) {
			shown, err = p.greet(ctx, rt, open, slices.Concat(wanted...))
			return err
		})
		if len(keys) > 0 && errors.Is(err, errHungUp) {
			wanted = wanted[1:] // Dropbear offers RSA even if it has no such key
			continue
		}
		if err != nil {
			return nil, err
		}
		keys = append(keys, shown.key)
		offered := shown.algorithms()
		wanted = slices.DeleteFunc(wanted, func(family []string) bool {
			return !slices.ContainsFunc(family, func(name string) bool { return slices.Contains(offered, name) })
		})
		wanted = wanted[min(1, len(wanted)):] // the first in common is the one that was shown
	}
	return keys, nil
}

var errKeySeen, errHungUp = errors.New("the key has been seen"), errors.New("the server hung up")

// greet shakes hands as far as the host key.
func (p *Pool) greet(ctx context.Context, rt *route.Route, open Opener, algorithms []string) (*greeting, error) {
	attempt, cancel := context.WithTimeout(ctx, rt.ConnectTimeout())
	defer cancel()
	g := &greeting{}
	direct := open == nil
	var err error
	if direct {
		g.Conn, err = p.openDirect(attempt, rt)
	} else {
		g.Conn, err = open(attempt)
	}
	if err != nil && ctx.Err() == nil && attempt.Err() != nil {
		return nil, route.Unreachable(fmt.Sprintf("no answer within %v", rt.ConnectTimeout()), fault.ErrTimeout, route.ErrNoConnection)
	}
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	if err != nil {
		return nil, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	}
	context.AfterFunc(attempt, func() { _ = g.Close() })

	// Nothing secret follows, so the algorithms of old appliances do no harm.
	config := &ssh.ClientConfig{
		HostKeyAlgorithms: algorithms,
		Config: ssh.Config{
			KeyExchanges: slices.Concat(sound().KeyExchanges, legacy().KeyExchanges),
			Ciphers:      slices.Concat(sound().Ciphers, legacy().Ciphers),
			MACs:         slices.Concat(sound().MACs, legacy().MACs),
		},
	}
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		g.key = key
		return errKeySeen
	}
	wire := &watchedConn{Conn: g}
	_, _, _, err = ssh.NewClientConn(wire, rt.Address(), config)
	if penalty.GivenBy(wire.version()) {
		p.Penalties.Charge(rt, penalty.NoLogin)
	}
	switch negotiation, incompatible := errors.AsType[*ssh.AlgorithmNegotiationError](err); {
	case errors.Is(err, errKeySeen):
		return g, nil
	case ctx.Err() != nil:
		return nil, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	case attempt.Err() != nil:
		return nil, rt.Silent()
	case incompatible:
		return nil, route.Unreachable("no common algorithm for " + negotiation.What)
	case g.begun() && errors.Is(err, io.EOF):
		return nil, route.Unreachable("the server closed the connection during the handshake", errHungUp)
	case g.begun():
		return nil, route.Unreachable(strings.TrimPrefix(err.Error(), "ssh: "))
	case direct:
		return nil, route.Dropped(route.ErrDropped)
	}
	// Through the ssh program or a proxy, a refusal shows only as an early end.
	return nil, route.Unreachable("no ssh server answered through the jump host or proxy; "+
		"if one runs, see its MaxStartups, PerSourcePenalties and PerSourcePenaltyExemptList", route.ErrNoConnection)
}
