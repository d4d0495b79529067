package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

type grubCommands struct {
	Show  grubShow  `cmd:"" help:"Show the nodes' GRUB links"`
	Set   grubSet   `cmd:"" help:"Link nodes to a GRUB configuration"`
	Unset grubUnset `cmd:"" help:"Remove the nodes' GRUB links"`
	Log   grubLog   `cmd:"" help:"Show the TFTP server's last log lines"`
}

type grubShow struct{ setArgument }

func (*grubShow) Examples() string { return "clusterctl boot grub show 'exe[1-4]'" }

func (c *grubShow) Read(ctx context.Context, s *session) (render.Result, error) {
	grub, nodes, err := serviceFor(ctx, s, c.NodeSet, (*cluster.Cluster).GRUB)
	if err != nil {
		return render.Result{}, err
	}
	links, err := grub.Status(ctx, nodes)
	if links == nil {
		return render.Result{}, err
	}
	return view.GRUBLinkStatus(links), err
}

type grubSet struct {
	Words []string `arg:"" name:"target" help:"The nodes, unless -n gives them; then a file under services.tftp.root"`
}

func (*grubSet) Usage() string { return "[SET] TARGET [flags]" }

func (*grubSet) Help() string {
	return `A relative TARGET starts in services.tftp.root. The link is relative, so that a server in a chroot
can follow it, and stays until it is unset.`
}

func (*grubSet) Examples() string { return "clusterctl boot grub set 'exe[1-4]' grub/rescue.cfg" }

func (c *grubSet) Plan(ctx context.Context, s *session) (pending, error) {
	set, file, err := c.arguments(s)
	if err != nil {
		return pending{}, err
	}
	grub, nodes, err := serviceFor(ctx, s, set, (*cluster.Cluster).GRUB)
	if err != nil {
		return pending{}, err
	}
	plan, err := grub.PlanSet(ctx, s.opened.Gate(), nodes, file)
	return planned(plan, err, view.GRUBLinksSet)
}

// arguments splits the words into the node set and the file. The set is nil if it is given in another way.
func (c *grubSet) arguments(s *session) (set *string, file string, err error) {
	switch len(c.Words) {
	case 1:
		if _, given, _ := s.expression(nil); !given {
			return nil, "", usagef("give the nodes and the file: clusterctl boot grub set SET TARGET")
		}
		return nil, c.Words[0], nil
	case 2:
		return &c.Words[0], c.Words[1], nil
	}
	return nil, "", usagef("give the nodes and one file; join sets with commas")
}

type grubUnset struct{ setArgument }

func (*grubUnset) Examples() string { return "clusterctl boot grub unset 'exe[1-4]'" }

func (c *grubUnset) Plan(ctx context.Context, s *session) (pending, error) {
	grub, nodes, err := serviceFor(ctx, s, c.NodeSet, (*cluster.Cluster).GRUB)
	if err != nil {
		return pending{}, err
	}
	plan, err := grub.PlanUnset(ctx, s.opened.Gate(), nodes)
	return planned(plan, err, view.GRUBLinksRemoved)
}

type grubLog struct{ bootLogFlags }

func (*grubLog) Examples() string { return "clusterctl boot grub log" }

func (c *grubLog) Read(ctx context.Context, s *session) (render.Result, error) {
	grub, err := service(ctx, s, (*cluster.Cluster).GRUB)
	if err != nil {
		return render.Result{}, err
	}
	return linesOrError(grub.Log(ctx, c.Lines))
}
