package command

import (
	"cmp"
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

func version() string {
	info, _ := debug.ReadBuildInfo()
	return versionIn(info)
}

// versionIn gives what the Go tool recorded for our module, also where another
// program embeds it. A build that knows neither tag nor commit is "devel".
func versionIn(info *debug.BuildInfo) string {
	if info == nil {
		return "devel"
	}
	for _, module := range append(info.Deps, &info.Main) {
		// Of a replaced module, the version that was asked for is not the one that was built.
		if built := cmp.Or(module.Replace, module).Version; module.Path == modulePath && built != "" && built != "(devel)" {
			return built
		}
	}
	return "devel"
}
