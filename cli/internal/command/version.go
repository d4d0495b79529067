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
	build := struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{
		Version:  version(),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
	text := func(p *render.Printer) { p.Linef("clusterctl %s (%s, %s)", build.Version, build.Go, build.Platform) }
	return render.Result{Value: build, Text: text}, nil
}

func version() string {
	info, _ := debug.ReadBuildInfo()
	return versionIn(info)
}

// versionIn returns what the Go tool recorded for our module, also where another
// program embeds it. A build that knows neither tag nor commit is "devel".
func versionIn(info *debug.BuildInfo) string {
	if info == nil {
		return "devel"
	}
	for _, module := range append(info.Deps, &info.Main) {
		if module.Path != modulePath {
			continue
		}
		built := module.Version
		if module.Replace != nil { // the version that was asked for is not the one that was built
			built = module.Replace.Version
		}
		if built != "" && built != "(devel)" {
			return built
		}
	}
	return "devel"
}
