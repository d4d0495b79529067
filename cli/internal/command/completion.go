package command

import (
	"context"
	"embed"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
)

//go:embed completion
var completionScripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

type completionCommand struct {
	Shell string `arg:"" help:"bash, zsh or fish"`
}

func (*completionCommand) Help() string {
	return `Completes commands, flags, settings, roles, contexts, tunnels, groups and nodes. It heeds a --config,
--context or --demo on the line, and connects to nothing.`
}

func (*completionCommand) Examples() string {
	return `# In ~/.bashrc, or with zsh in ~/.zshrc after compinit
source <(clusterctl completion bash)
# In ~/.config/fish/config.fish
clusterctl completion fish | source`
}

func (c *completionCommand) Read(context.Context, *session) (render.Result, error) {
	if !slices.Contains(shells, c.Shell) {
		return render.Result{}, usagef("there is no completion for %q; did you mean bash, zsh or fish?", c.Shell)
	}
	script, err := completionScripts.ReadFile("completion/" + c.Shell)
	if err != nil {
		return render.Result{}, err
	}
	text := strings.TrimSuffix(string(script), "\n")
	return render.Lines(strings.Split(text, "\n")), nil
}
