package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/termtest"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestLabCompletionInRealShells(t *testing.T) {
	lab.Require(t, "bash", "zsh", "fish")
	bin := t.TempDir()
	built, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "./clusterctl").CombinedOutput()
	require.NoError(t, err, string(built))

	for _, shell := range []struct {
		name, setup string
		argv        []string
	}{
		{"bash", "source <(clusterctl completion bash)", []string{"bash", "--norc"}},
		{"zsh", "autoload compinit; compinit -uD; source <(clusterctl completion zsh)", []string{"zsh", "-f"}},
		{"zsh by fpath", "clusterctl completion zsh >_clusterctl; fpath+=$PWD; autoload compinit; compinit -uD", []string{"zsh", "-f"}},
		{"fish", "function fish_prompt; echo $PS1; end; clusterctl completion fish | source", []string{"fish", "--no-config"}},
	} {
		t.Run(shell.name, func(t *testing.T) {
			o := withEveryKind(t)
			o.write("other site.yaml", inventorySite)
			o.write("folder/a", "")
			screen := termtest.New(t, 160, 50)
			cmd := exec.CommandContext(t.Context(), shell.argv[0], shell.argv[1:]...)
			cmd.Dir = o.home
			cmd.Env = o.with("PS1=ready> ", "TERM=xterm", "LANG=C.UTF-8", "PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH")).env
			cmd.Stdin = screen.TTY
			cmd.Stdout = screen.TTY
			cmd.Stderr = screen.TTY
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
			require.NoError(t, cmd.Start())
			t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
			screen.Type(shell.setup + "; printf '%s-%s\\n' set up\r")
			screen.Await(`(?s)set-up.*ready>`) // until then the terminal itself would echo the tabs

			// What is typed after the tab shows where the shell has left the cursor.
			for i, c := range []struct{ typed, want string }{
				{"hist\t", "history "},
				{"node hw --su\t", "node hw --sudo "},
				{"--progress=p\t", "--progress=plain "},
				{"login dh\t", "login dhcp "},
				{"--context s\t", "--context slow "},
				{"exec -n exe[1-2],d\t", "exec -n exe[1-2],db1 "},
				{"exec -n @ro\t\t", "exec -n @roles:infra "},
				{"exec --nodes=db1,@class:c\t", "exec --nodes=db1,@class:compute "},
				{"exec '@compute!@in\t", "exec '@compute!@infra' "},
				{"--set fano\tm\t", "--set fanout.max="},
				{"--config=sit\t", "--config=site.yaml "},
				{"config init fo\t", "config init folder/"},
				{"--config ~/oth\tnode rack r1\t", `--config ~/other\ site.yaml node rack r10 `},
				{"--demo exec mg\t", "--demo exec mgmt01 "},
				{"exec si\t", "exec si"},
			} {
				screen.Type(fmt.Sprintf("\x15clusterctl %sZ%d", c.typed, i))
				shown := strings.NewReplacer(`\[`, "[", `\]`, "]").Replace(screen.Await(fmt.Sprint("Z", i))) // fish quotes them
				require.Contains(t, shown, "clusterctl "+c.want+"Z")
			}
			screen.Type("\x15clusterctl bmc power \t\t")
			screen.Await(`(?s)reset.*soft|soft.*reset`)
		})
	}
}
