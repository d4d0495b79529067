package cluster

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

const (
	// browserStartTime is how long a browser may take to fail. One that still runs then is left running.
	browserStartTime = 2 * time.Second
	// exitNotFound is the exit code of a shell that has not found a program.
	exitNotFound = 127
)

// Browse opens an https URL in the workstation's browser. A simulated cluster
// and a dry run only note which browser they would start.
func (c *Cluster) Browse(ctx context.Context, url string) error {
	browser := c.browser()
	if c.options.LoopbackOnly || c.options.DryRun {
		c.options.Note("a real run would open this with " + browser)
		return nil
	}
	// The shell finds the browser on the PATH of Options.Env, and not on that of this process.
	cmd := exec.Command("/bin/sh", "-c", `exec "$0" "$1"`, browser, url)
	cmd.Env = c.options.childEnv()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	select {
	case err := <-ended:
		if cmd.ProcessState.ExitCode() == exitNotFound {
			return usagef("the browser %s is not there; "+
				"name one in the Workstation's browser, or in CLUSTERCTL_BROWSER", browser)
		}
		if err != nil {
			return fmt.Errorf("the browser %s: %w", browser, err)
		}
	case <-time.After(browserStartTime):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// browser returns the program that opens a URL.
func (c *Cluster) browser() string {
	switch {
	case c.settings.Workstation.Browser != "":
		return c.settings.Workstation.Browser
	case runtime.GOOS == "darwin":
		return "open"
	default:
		return "xdg-open"
	}
}
