package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// browserPatience is how long a browser may take to fail. One that still runs is left to it.
const browserPatience = 2 * time.Second

// Browse opens an https URL in the workstation's browser. A simulated cluster
// and a dry run only note that they do not.
func (c *Cluster) Browse(ctx context.Context, url string) error {
	browser := "xdg-open"
	if runtime.GOOS == "darwin" {
		browser = "open"
	}
	browser = cmp.Or(c.settings.Workstation.Browser, browser)
	if c.options.LoopbackOnly || c.options.DryRun {
		c.options.Note("a real run would open this with " + browser)
		return nil
	}
	// sh finds it on the PATH that was given, and not on that of this process.
	cmd := exec.Command("/bin/sh", "-c", `exec "$0" "$1"`, browser, url)
	cmd.Env, cmd.SysProcAttr = append([]string{}, c.options.Env...), &syscall.SysProcAttr{Setsid: true}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	select {
	case err := <-ended:
		if cmd.ProcessState.ExitCode() == 127 {
			return fault.Errorf(fault.Usage, "the browser %s is not there; name one in the Workstation's browser, or in CLUSTERCTL_BROWSER", browser)
		} else if err != nil {
			return fmt.Errorf("the browser %s: %w", browser, err)
		}
	case <-time.After(browserPatience):
	case <-ctx.Done():
	}
	return ctx.Err()
}
