package command

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/provision"
)

type bootCommands struct {
	Status bootStatus   `cmd:"" help:"Show the nodes' boot links, or which nodes the provisioner has armed"`
	Set    bootSet      `cmd:"" help:"Arm nodes: choose what they are to boot from the network"`
	Unset  bootUnset    `cmd:"" help:"Disarm nodes: remove their links, or tell the provisioner"`
	List   bootList     `cmd:"" help:"List the boot files"`
	Log    bootLog      `cmd:"" help:"Show the end of the network boot service's log"`
	Sync   bootSync     `cmd:"" help:"Pull the git checkout of the boot files"`
	Shell  bootShell    `cmd:"" help:"Log in to the network boot host"`
	Grub   grubCommands `cmd:"" help:"Choose what GRUB fetches over TFTP"`
}

// linesOrError returns the result of a command that prints lines.
func linesOrError(lines []string, err error) (render.Result, error) {
	if err != nil {
		return render.Result{}, err
	}
	return render.Lines(lines), nil
}

// bootPathFlag is embedded by the commands that write a boot link.
type bootPathFlag struct {
	BootPath nonBlank `placeholder:"PATH" help:"The boot file or the provisioner's image (default: the node's bootPath, else by bootPaths)"`
}

type bootStatus struct{ setArgument }

func (*bootStatus) Examples() string { return "clusterctl boot status 'exe[1-4]'" }

func (c *bootStatus) Read(ctx context.Context, s *session) (render.Result, error) {
	booter, nodes, err := serviceFor(ctx, s, c.NodeSet, (*cluster.Cluster).Booter)
	if err != nil {
		return render.Result{}, err
	}
	switch booter := booter.(type) {
	case *provision.PXE:
		links, err := booter.Status(ctx, nodes)
		if links == nil {
			return render.Result{}, err
		}
		return view.BootLinkStatus(links), err
	case *provision.GRUB:
		links, err := booter.Status(ctx, nodes)
		if links == nil {
			return render.Result{}, err
		}
		return view.GRUBLinkStatus(links), err
	}
	states, err := booter.State(ctx, nodes)
	if err != nil {
		return render.Result{}, fmt.Errorf("it cannot be known which nodes are armed: %w", err)
	}
	return view.ArmedNodes(states), nil
}

type bootSet struct {
	setArgument
	bootPathFlag
	Persistent bool `help:"Keep the link after it is served"`
}

func (*bootSet) Help() string {
	return `No node is restarted: each takes its link when it next boots from the network. A relative path
starts in services.pxesrv.bootPath.

A site with services.boot calls its arm command instead. A site with only services.tftp writes a GRUB
link, which stays until it is unset.`
}

func (*bootSet) Examples() string {
	return `clusterctl boot set 'exe[1-4]'
clusterctl boot set exe7 --boot-path rescue.ipxe --persistent`
}

func (c *bootSet) Plan(ctx context.Context, s *session) (pending, error) {
	booter, nodes, err := serviceFor(ctx, s, c.NodeSet, (*cluster.Cluster).Booter)
	if err != nil {
		return pending{}, err
	}
	gate := s.opened.Gate()
	file := provision.BootFile{Path: string(c.BootPath), Persistent: c.Persistent}
	switch booter := booter.(type) {
	case *provision.PXE:
		plan, err := booter.PlanSet(ctx, gate, nodes, file)
		return planned(plan, err, view.BootLinksSet)
	case *provision.GRUB:
		plan, err := booter.PlanArm(ctx, gate, nodes, file)
		return planned(plan, err, view.GRUBLinksSet)
	}
	plan, err := booter.(*provision.Provisioner).PlanSet(ctx, gate, nodes, file)
	return planned(plan, err, view.ProvisionerChanges)
}

type bootUnset struct{ setArgument }

func (*bootUnset) Examples() string { return "clusterctl boot unset 'exe[1-4]'" }

func (c *bootUnset) Plan(ctx context.Context, s *session) (pending, error) {
	booter, nodes, err := serviceFor(ctx, s, c.NodeSet, (*cluster.Cluster).Booter)
	if err != nil {
		return pending{}, err
	}
	gate := s.opened.Gate()
	switch booter := booter.(type) {
	case *provision.PXE:
		plan, err := booter.PlanUnset(ctx, gate, nodes)
		return planned(plan, err, view.BootLinksRemoved)
	case *provision.GRUB:
		plan, err := booter.PlanUnset(ctx, gate, nodes)
		return planned(plan, err, view.GRUBLinksRemoved)
	}
	plan, err := booter.(*provision.Provisioner).PlanUnset(ctx, gate, nodes)
	return planned(plan, err, view.ProvisionerChanges)
}

type bootList struct{}

func (*bootList) Examples() string { return "clusterctl boot list" }

func (*bootList) Read(ctx context.Context, s *session) (render.Result, error) {
	pxe, err := service(ctx, s, (*cluster.Cluster).PXE)
	if err != nil {
		return render.Result{}, err
	}
	return linesOrError(pxe.Files(ctx))
}

type bootLogFlags struct {
	Lines int `default:"50" placeholder:"N" help:"Show the last N lines (default: 50)"`
}

type bootLog struct{ bootLogFlags }

func (*bootLog) Examples() string { return "clusterctl boot log --lines 200" }

func (c *bootLog) Read(ctx context.Context, s *session) (render.Result, error) {
	pxe, err := service(ctx, s, (*cluster.Cluster).PXE)
	if err != nil {
		return render.Result{}, err
	}
	return linesOrError(pxe.Log(ctx, c.Lines))
}

type bootSync struct{}

func (*bootSync) Help() string {
	return "It only fast-forwards, since a conflict marker in a boot file would be served."
}

func (*bootSync) Examples() string { return "clusterctl boot sync" }

func (*bootSync) Plan(ctx context.Context, s *session) (pending, error) {
	pxe, err := service(ctx, s, (*cluster.Cluster).PXE)
	if err != nil {
		return pending{}, err
	}
	plan, err := pxe.PlanSync(ctx, s.opened.Gate())
	return planned(plan, err, render.Lines)
}

type bootShell struct{ remoteCommand }

func (*bootShell) Usage() string { return "[flags] [-- COMMAND [ARGUMENT...]]" }

func (*bootShell) Examples() string { return "clusterctl boot shell" }

func (c *bootShell) Interact(ctx context.Context, s *session, t streams) error {
	pxe, err := service(ctx, s, (*cluster.Cluster).PXE)
	if err != nil {
		return err
	}
	return onServiceHost(ctx, s, t, pxe.Target.Name, cluster.Access{}, c.argv)
}
