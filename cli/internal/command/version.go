package command

import (
	"context"
	"runtime"
	"runtime/debug"

	"github.com/clusterctl/clusterctl/cli/internal/render"
)

const modulePath = "github.com/clusterctl/clusterctl"

type versionCommand struct{}

func (*versionCommand) Examples() string { return "clusterctl version -o json" }

func (*versionCommand) Read(context.Context, *session) (render.Result, error) {
	v := struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	return render.Result{Value: v, Text: func(p *render.Printer) { p.Linef("clusterctl %s (%s, %s)", v.Version, v.Go, v.Platform) }}, nil
}

// version is what the Go tool recorded for our module, also where another
// program embeds it. A build that knows neither tag nor commit is "devel".
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == modulePath && module.Version != "" && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "devel"
}
