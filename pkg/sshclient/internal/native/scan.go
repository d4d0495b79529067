package native

import (
	"context"
	"errors"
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
	{
		ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
		ssh.CertAlgoRSAv01, ssh.KeyAlgoRSA,
	},
}

// An Opener makes a connection to a host's ssh port.
type Opener func(context.Context) (net.Conn, error)

// Scan returns the host's key or certificate of each type, with one handshake for
// each and no login. The host has proved that it holds the keys. If open is nil, the
// host is dialled from here.
func (p *Pool) Scan(ctx context.Context, rt *route.Route, open Opener) ([]ssh.PublicKey, error) {
	var keys []ssh.PublicKey
	wanted := slices.Clone(keyFamilies)
	for len(wanted) > 0 {
		if err := p.Penalties.Await(ctx, rt); err != nil {
			return nil, err
		}
		var shown *greeting
		err := rt.Retry(ctx, func() error {
			var err error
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
		wanted = remainingFamilies(wanted, shown.algorithms())
	}
	return keys, nil
}

// remainingFamilies returns the wanted families that the server offers, except the first.
// The server has just shown its key of that family.
func remainingFamilies(wanted [][]string, offered []string) [][]string {
	isOffered := func(algorithm string) bool { return slices.Contains(offered, algorithm) }
	var common [][]string
	for _, family := range wanted {
		if slices.ContainsFunc(family, isOffered) {
			common = append(common, family)
		}
	}
	if len(common) == 0 {
		return nil
	}
	return common[1:]
}

var (
	errKeySeen = errors.New("the key has been seen") // ends a handshake that has served its purpose
	errHungUp  = errors.New("the server hung up")
)

// greet connects, and shakes hands as far as the host key of one of the algorithms.
func (p *Pool) greet(ctx context.Context, rt *route.Route, open Opener, algorithms []string) (*greeting, error) {
	attemptCtx, cancel := context.WithTimeout(ctx, rt.ConnectTimeout())
	defer cancel()
	g := &greeting{direct: open == nil}
	var err error
	if g.direct {
		g.Conn, err = p.openDirect(attemptCtx, rt)
	} else {
		g.Conn, err = open(attemptCtx)
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return nil, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	case attemptCtx.Err() != nil:
		return nil, rt.NoAnswer()
	default:
		return nil, err
	}
	context.AfterFunc(attemptCtx, func() { _ = g.Close() })

	wire := newVersionConn(g)
	_, _, _, err = ssh.NewClientConn(wire, rt.Address(), g.config(algorithms))
	if penalty.GivenBy(wire.version()) {
		p.Penalties.Charge(rt, penalty.NoLogin)
	}
	switch {
	case errors.Is(err, errKeySeen):
		return g, nil
	case ctx.Err() != nil:
		return nil, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	case attemptCtx.Err() != nil:
		return nil, rt.Silent()
	}
	return nil, g.explain(err)
}

// config returns the configuration of a handshake that ends with errKeySeen once it has set g.key.
// Nothing secret follows, so the algorithms of old appliances do no harm.
func (g *greeting) config(hostKeyAlgorithms []string) *ssh.ClientConfig {
	return &ssh.ClientConfig{
		Config: ssh.Config{
			KeyExchanges: slices.Concat(modern().KeyExchanges, legacy().KeyExchanges),
			Ciphers:      slices.Concat(modern().Ciphers, legacy().Ciphers),
			MACs:         slices.Concat(modern().MACs, legacy().MACs),
		},
		HostKeyAlgorithms: hostKeyAlgorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			g.key = key
			return errKeySeen
		},
	}
}

// explain words the error of a handshake that ended before the host key.
func (g *greeting) explain(err error) error {
	negotiation, incompatible := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch {
	case incompatible:
		return route.Unreachable("no common algorithm for " + negotiation.What)
	case g.begun() && errors.Is(err, io.EOF):
		return route.HungUp(errHungUp)
	case g.begun():
		return route.Unreachable(strings.TrimPrefix(err.Error(), "ssh: "))
	case g.direct:
		return route.Dropped(route.ErrDropped)
	}
	// Through the ssh program or a proxy, a refusal shows only as an early end.
	return route.Unreachable("no ssh server answered through the jump host or proxy; "+
		"if one runs, see its MaxStartups, PerSourcePenalties and PerSourcePenaltyExemptList", route.ErrNoConnection)
}
