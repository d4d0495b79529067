package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

type configValidate struct{}

func (*configValidate) Examples() string { return "clusterctl config validate" }

func (*configValidate) Read(ctx context.Context, s *session) (render.Result, error) {
	o, err := s.options()
	if err != nil {
		return render.Result{}, err
	}
	summary, err := cluster.Validate(ctx, o)
	if err != nil {
		return render.Result{}, err
	}
	for _, note := range summary.Notes {
		s.note("%s", note)
	}
	return view.Validation(summary), nil
}
