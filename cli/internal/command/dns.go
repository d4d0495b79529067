package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
)

type dnsCommands struct {
	Lookup  dnsLookup  `cmd:"" help:"Show the forward and reverse records of nodes"`
	Aliases dnsAliases `cmd:"" help:"Show what each of services.dns.aliases leads to"`
}

type dnsLookup struct {
	setArgument
	BMC bool `name:"bmc" help:"Those of the BMCs; a bmcAddress wins over the naming rules"`
}

func (*dnsLookup) Help() string {
	return `Asks services.dns.server, or the servers of resolv.conf. A name that does not resolve is exit 1.
A reverse record that is missing or differs, or another address than the inventory's, is only a warning.`
}

func (*dnsLookup) Examples() string {
	return "clusterctl dns lookup 'exe[1-4]'\nclusterctl dns lookup -n @rack:r01 --bmc"
}

func (c *dnsLookup) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.siteHosts(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	lookUp := site.Lookup
	if c.BMC {
		lookUp = site.LookupBMCs
	}
	results, err := lookUp(ctx, nodes)
	return unlessNothing(results, err, view.DNSRecords)
}

type dnsAliases struct{}

func (*dnsAliases) Examples() string { return "clusterctl dns aliases" }

func (*dnsAliases) Read(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.site(ctx)
	if err != nil {
		return render.Result{}, err
	}
	results, err := site.LookupAliases(ctx)
	return unlessNothing(results, err, view.DNSAliases)
}
