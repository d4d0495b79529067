package dns

import (
	"cmp"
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
	// Name is the one asked for, with the search domain under which it was found.
	Name string
	// Aliases are the targets of the CNAME records, in the order of following them.
	Aliases []string
	// Addresses are sorted, IPv4 first.
	Addresses []Address
}

// Canonical is the name that has the addresses.
func (a Answer) Canonical() string {
	if len(a.Aliases) > 0 {
		return a.Aliases[len(a.Aliases)-1]
	}
	return a.Name
}

// An Address is an address and its reverse records.
type Address struct {
	IP netip.Addr
	// Names are those of the PTR records. Err says why they could not be asked for.
	Names []string
	Err   error
}

// Lookup follows a name, or only looks an address up in reverse. A missing reverse
// record is no error. With an error, the answer says how far the name led. An
// error is never [fault.Unreachable]: a silent server is a finding too.
func (r *Client) Lookup(ctx context.Context, name string) (answer Answer, err error) {
	if ip, notAddress := netip.ParseAddr(name); notAddress == nil {
		answer = Answer{Name: name, Addresses: []Address{{IP: ip}}}
	} else if answer, err = r.forward(ctx, name); err != nil {
		return answer, err
	}
	for i := range answer.Addresses {
		a := &answer.Addresses[i]
		a.Names, a.Err = r.reverse(ctx, a.IP)
	}
	return answer, context.Cause(ctx)
}

// LookupAll is [Client.Lookup] for many nodes at once. nameOf gives the name or
// address to look up for each.
func (r *Client) LookupAll(
	ctx context.Context,
	nodes nodeset.Set,
	nameOf func(node string) (string, error),
) fanout.Results[Answer] {
	return fanout.Map(ctx, nodes, fanout.Options{
		Name:  "look up",
		Limit: cap(r.slots),
	}, func(ctx context.Context, node string) (Answer, error) {
		name, err := nameOf(node)
		if err != nil {
			return Answer{}, err
		}
		return r.Lookup(ctx, name)
	})
}

// forward tries the search list. Of several failures it prefers one that says more
// than "no such name".
func (r *Client) forward(ctx context.Context, name string) (Answer, error) {
	failed := Answer{Name: bare(name)}
	if _, ok := wire.IsDomainName(name); !ok {
		return failed, fault.Errorf(fault.Usage, "%q is not a DNS name", name)
	}
	var failure error
	for _, candidate := range r.search.NameList(name) {
		answer, err := r.addresses(ctx, candidate)
		if err == nil || len(answer.Aliases) > 0 {
			return answer, err
		}
		if failure == nil || errors.Is(failure, ErrNotFound) && !errors.Is(err, ErrNotFound) {
			failure = err
		}
	}
	return failed, failure
}

func (r *Client) addresses(ctx context.Context, name string) (Answer, error) {
	answer := Answer{Name: bare(name)}
	v4, aliases, err := r.follow(ctx, name, wire.TypeA)
	answer.Aliases = aliases
	if err != nil {
		return answer, err
	}
	// Some servers refuse to say that there is no AAAA record, which matters only without an A.
	v6, _, err := r.follow(ctx, wire.Fqdn(answer.Canonical()), wire.TypeAAAA)
	for _, record := range slices.Concat(v4, v6) {
		if ip, err := netip.ParseAddr(wire.Field(record, 1)); err == nil {
			answer.Addresses = append(answer.Addresses, Address{IP: ip})
		}
	}
	if len(answer.Addresses) == 0 {
		return answer, cmp.Or(err, fault.Mark(errors.New("no address record"), ErrNotFound))
	}
	slices.SortFunc(answer.Addresses, func(a, b Address) int { return a.IP.Compare(b.IP) })
	return answer, nil
}

func (r *Client) reverse(ctx context.Context, ip netip.Addr) (names []string, _ error) {
	arpa, _ := wire.ReverseAddr(ip.WithZone("").String()) // it is an address
	records, _, err := r.follow(ctx, arpa, wire.TypePTR)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	for _, record := range records {
		names = append(names, bare(wire.Field(record, 1)))
	}
	slices.Sort(names)
	return names, err
}

// follow returns the records of a kind at the end of a name's aliases. A server
// that does not recurse gives only a part of the chain, so it asks on from there.
func (r *Client) follow(ctx context.Context, name string, kind uint16) (records []wire.RR, aliases []string, _ error) {
	seen := []string{bare(name)}
	for {
		reply, err := r.query(ctx, name, kind)
		if err != nil {
			return nil, aliases, err
		}
		asked := name
		for next := recordsOf(reply, name, wire.TypeCNAME); len(next) > 0; next = recordsOf(reply, name, wire.TypeCNAME) {
			name = wire.Field(next[0], 1)
			aliases = append(aliases, bare(name))
			if slices.Contains(seen, bare(name)) || len(aliases) > maxAliases {
				return nil, aliases, fmt.Errorf("the aliases do not end; correct the CNAME record of %s", seen[len(seen)-1])
			}
			seen = append(seen, bare(name))
		}
		if reply.Rcode == wire.RcodeNameError {
			return nil, aliases, fault.Mark(errors.New("no such name"), ErrNotFound)
		}
		records = recordsOf(reply, name, kind)
		if len(records) > 0 || name == asked {
			return records, aliases, nil
		}
	}
}

func recordsOf(reply *wire.Msg, name string, kind uint16) []wire.RR {
	return slices.DeleteFunc(slices.Clone(reply.Answer), func(record wire.RR) bool {
		return record.Header().Rrtype != kind || !strings.EqualFold(record.Header().Name, name)
	})
}

func bare(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }
