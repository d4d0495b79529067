package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	xterm "golang.org/x/term"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

const (
	consoleEscape = 0x1d // Ctrl-]
	// consoleLinger lets the answer to piped input arrive.
	consoleLinger = time.Second
)

// oneBMC is embedded by commands that take a single node.
type oneBMC struct {
	Node *string `arg:"" optional:"" help:"The node, unless -n gives it"`
}

// target is [session.bmcs] for exactly one node.
func (c oneBMC) target(ctx context.Context, s *session) (bmcTargets, error) {
	t, err := s.bmcs(ctx, c.Node)
	if err != nil {
		return bmcTargets{}, err
	}
	if t.nodes.Len() > 1 {
		return bmcTargets{}, usagef("%v is %d hosts, and %s takes one", t.nodes, t.nodes.Len(), s.name())
	}
	return t, nil
}

type bmcWeb struct{ oneBMC }

func (*bmcWeb) Help() string {
	return `It also prints the address. The browser connects directly, and not through bmc.redfish.via.`
}

func (*bmcWeb) Examples() string { return "clusterctl bmc web exe7" }

func (c *bmcWeb) Interact(ctx context.Context, s *session, streams streams) error {
	t, err := c.target(ctx, s)
	if err != nil {
		return err
	}
	url, err := t.WebURL(t.nodes.String())
	if err != nil {
		return err
	}
	fmt.Fprintln(streams.stdout, url)
	return t.site.Browse(ctx, url)
}

type bmcConsole struct {
	oneBMC
	Log string `placeholder:"FILE" help:"Append what the node prints to this file"`
}

func (*bmcConsole) Help() string {
	return `This is IPMI's serial over LAN. Ctrl-] leaves; every other key, Ctrl-C too, goes to the node.`
}

func (*bmcConsole) Examples() string { return "clusterctl bmc console exe7 --log exe7.log" }

func (c *bmcConsole) Interact(ctx context.Context, s *session, streams streams) (err error) {
	t, err := c.target(ctx, s)
	if err != nil {
		return err
	}
	node, err := t.IPMIOnly().BMC(ctx, t.nodes.String())
	if err != nil {
		return err
	}
	if s.DryRun {
		preview := fmt.Sprintf("Would open the console of %v over %s", t.nodes, node.Via())
		fmt.Fprintln(streams.stdout, term.Escape(preview))
		return nil
	}

	screen := streams.stdout
	if c.Log != "" {
		log, openErr := os.OpenFile(c.Log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if openErr != nil {
			return usagef("--log: %w", openErr)
		}
		defer func() { err = errors.Join(err, log.Close()) }()
		screen = io.MultiWriter(log, screen)
	}
	if terminal := term.File(streams.stdin); terminal != nil {
		// The first request comes before the terminal is raw, so that Ctrl-C works and ssh can
		// ask its questions.
		if _, err := node.Power(ctx); err != nil {
			return err
		}
		s.note("this is the console of %v; Ctrl-] leaves", t.nodes)
		cooked, err := xterm.MakeRaw(int(terminal.Fd()))
		if err != nil {
			return err
		}
		defer func() {
			_ = xterm.Restore(int(terminal.Fd()), cooked) // it fails only if the terminal is gone
			fmt.Fprintln(streams.stderr)
		}()
	}
	return node.Console(ctx, &untilEscape{in: streams.stdin}, screen)
}

// untilEscape is a reader that ends at the escape key.
type untilEscape struct {
	in      io.Reader
	escaped bool
}

func (r *untilEscape) Read(p []byte) (int, error) {
	if r.escaped {
		return 0, io.EOF
	}
	n, err := r.in.Read(p)
	if i := bytes.IndexByte(p[:n], consoleEscape); i >= 0 {
		r.escaped = true
		return i, nil
	}
	if errors.Is(err, io.EOF) && n == 0 {
		time.Sleep(consoleLinger)
	}
	return n, err
}
