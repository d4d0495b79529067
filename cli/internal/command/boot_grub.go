package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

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
	var set *string
	if len(c.Words) > 2 {
		return pending{}, usagef("give the nodes and one file; join sets with commas")
	} else if len(c.Words) == 2 {
		set = &c.Words[0]
	} else if _, given, _ := s.expression(nil); !given {
		return pending{}, usagef("give the nodes and the file: clusterctl boot grub set SET TARGET")
	}
	grub, nodes, err := serviceFor(ctx, s, set, (*cluster.Cluster).GRUB)
	if err != nil {
		return pending{}, err
	}
	plan, err := grub.PlanSet(ctx, s.opened.Gate(), nodes, c.Words[len(c.Words)-1])
	return planned(plan, err, view.GRUBLinksSet)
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
