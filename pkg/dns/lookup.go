package dns

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	wire "github.com/miekg/dns"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// maxAliases is more than any resolver follows.
const maxAliases = 16

// ErrNotFound marks a name that does not exist, or has no address.
var ErrNotFound = errors.New("does not resolve")

// An Answer is what a name leads to. Names have no final dot.
type Answer struct {
	// Name is the name that was asked for, with the search domain under which it was found.
	Name string
	// Aliases are the targets of the CNAME records, in the order of following them.
	Aliases []string
	// Addresses are sorted, IPv4 first.
	Addresses []Address
}

// Canonical returns the name that has the addresses.
func (a Answer) Canonical() string {
	if len(a.Aliases) > 0 {
		return a.Aliases[len(a.Aliases)-1]
	}
	return a.Name
}

// An Address is an address and its reverse records.
type Address struct {
	IP netip.Addr
	// Names are the names of the PTR records.
	Names []string
	// Err says why the PTR records could not be asked for.
	Err error
}

// Lookup follows a name to its addresses, and looks each address up in reverse. Given an
// address, it only does the latter. A missing reverse record is no error.
//
// With an error, the answer says how far the name led. An error is never
// [fault.Unreachable], since a silent server is a finding too.
func (c *Client) Lookup(ctx context.Context, name string) (Answer, error) {
	answer, err := c.forward(ctx, name)
	if err != nil {
		return answer, err
	}
	for i := range answer.Addresses {
		a := &answer.Addresses[i]
		a.Names, a.Err = c.reverse(ctx, a.IP)
	}
	return answer, context.Cause(ctx)
}

// LookupAll is [Client.Lookup] for many nodes at once. nameOf gives the name or
// address to look up for each.
func (c *Client) LookupAll(
	ctx context.Context,
	nodes nodeset.Set,
	nameOf func(node string) (string, error),
) fanout.Results[Answer] {
	options := fanout.Options{Name: "look up", Limit: cap(c.slots)}
	return fanout.Map(ctx, nodes, options, func(ctx context.Context, node string) (Answer, error) {
		name, err := nameOf(node)
		if err != nil {
			return Answer{}, err
		}
		return c.Lookup(ctx, name)
	})
}

// forward finds the addresses of a name, under each domain of the search list in turn.
// Of several errors it prefers the first that says more than "no such name".
func (c *Client) forward(ctx context.Context, name string) (Answer, error) {
	if ip, err := netip.ParseAddr(name); err == nil {
		return Answer{Name: name, Addresses: []Address{{IP: ip}}}, nil
	}
	unanswered := Answer{Name: plainName(name)}
	if _, ok := wire.IsDomainName(name); !ok {
		return unanswered, fault.Errorf(fault.Usage, "%q is not a DNS name", name)
	}
	var failure error
	for _, candidate := range c.search.NameList(name) {
		answer, err := c.addresses(ctx, candidate)
		if err == nil || len(answer.Aliases) > 0 {
			return answer, err
		}
		saysMore := errors.Is(failure, ErrNotFound) && !errors.Is(err, ErrNotFound)
		if failure == nil || saysMore {
			failure = err
		}
	}
	return unanswered, failure
}

// addresses returns the aliases and the addresses of a complete name.
func (c *Client) addresses(ctx context.Context, name string) (Answer, error) {
	answer := Answer{Name: plainName(name)}
	v4, aliases, err := c.follow(ctx, name, wire.TypeA)
	answer.Aliases = aliases
	if err != nil {
		return answer, err
	}
	// Some servers refuse to say that there is no AAAA record, which matters only without an A.
	v6, _, err := c.follow(ctx, wire.Fqdn(answer.Canonical()), wire.TypeAAAA)
	for _, record := range slices.Concat(v4, v6) {
		if ip, err := netip.ParseAddr(wire.Field(record, 1)); err == nil {
			answer.Addresses = append(answer.Addresses, Address{IP: ip})
		}
	}
	if len(answer.Addresses) == 0 && err != nil {
		return answer, err
	}
	if len(answer.Addresses) == 0 {
		return answer, fault.Mark(errors.New("no address record"), ErrNotFound)
	}
	slices.SortFunc(answer.Addresses, func(a, b Address) int { return a.IP.Compare(b.IP) })
	return answer, nil
}

// reverse returns the names of an address's PTR records, sorted.
func (c *Client) reverse(ctx context.Context, ip netip.Addr) ([]string, error) {
	arpa, _ := wire.ReverseAddr(ip.WithZone("").String()) // it fails only for what is no address
	records, _, err := c.follow(ctx, arpa, wire.TypePTR)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	var names []string
	for _, record := range records {
		names = append(names, plainName(wire.Field(record, 1)))
	}
	slices.Sort(names)
	return names, err
}

// follow returns the records of a kind at the end of a name's aliases, and those aliases.
// A server that does not recurse gives only a part of the chain, so follow asks on from there.
func (c *Client) follow(ctx context.Context, name string, kind uint16) ([]wire.RR, []string, error) {
	chain := &aliasChain{start: name, end: name}
	for {
		asked := chain.end
		reply, err := c.query(ctx, asked, kind)
		if err != nil {
			return nil, chain.aliases, err
		}
		if err := chain.extend(reply); err != nil {
			return nil, chain.aliases, err
		}
		if reply.Rcode == wire.RcodeNameError {
			return nil, chain.aliases, fault.Mark(errors.New("no such name"), ErrNotFound)
		}
		records := recordsOf(reply, chain.end, kind)
		if len(records) > 0 || chain.end == asked {
			return records, chain.aliases, nil
		}
	}
}

// An aliasChain is the way from a name along its CNAME records.
type aliasChain struct {
	start   string
	end     string   // the name that has been reached
	aliases []string // the plain names after start
}

// extend follows the CNAME records of a reply as far as they lead. It refuses a loop.
func (chain *aliasChain) extend(reply *wire.Msg) error {
	for {
		records := recordsOf(reply, chain.end, wire.TypeCNAME)
		if len(records) == 0 {
			return nil
		}
		owner := plainName(chain.end)
		chain.end = wire.Field(records[0], 1)
		alias := plainName(chain.end)
		isLoop := alias == plainName(chain.start) || slices.Contains(chain.aliases, alias)
		chain.aliases = append(chain.aliases, alias)
		if isLoop || len(chain.aliases) > maxAliases {
			return fmt.Errorf("the aliases do not end; correct the CNAME record of %s", owner)
		}
	}
}

// recordsOf returns the records of a reply that have this name and kind.
func recordsOf(reply *wire.Msg, name string, kind uint16) []wire.RR {
	var records []wire.RR
	for _, record := range reply.Answer {
		if record.Header().Rrtype == kind && strings.EqualFold(record.Header().Name, name) {
			records = append(records, record)
		}
	}
	return records
}

// plainName returns a name in lower case and with no final dot.
func plainName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }
