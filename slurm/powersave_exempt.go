package slurm

import (
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// exemptions is the value of SuspendExcNodes. An entry such as gpu[1-8]:2 exempts only some of
// its nodes, and Slurm may apply its count to the entries before it too. So only the entries
// after the last count are certain.
type exemptions struct {
	// counted is the text up to the last count, and plain are the entries after it.
	counted string
	plain   []string
}

func parseExemptions(text string) exemptions {
	var e exemptions
	start := 0
	depth := 0
	for i, c := range text + "," {
		switch {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case c == ',' && depth == 0:
			entry := text[start:i]
			start = i + 1
			if strings.Contains(entry, ":") {
				e = exemptions{counted: text[:i]}
			} else if entry != "" {
				e.plain = append(e.plain, entry)
			}
		}
	}
	return e
}

func (e exemptions) certain() nodeset.Set {
	var all nodeset.Set
	for _, entry := range e.plain {
		nodes, _ := nodeset.Parse(entry) // an entry that is not understood exempts nothing for certain
		all = all.Union(nodes)
	}
	return all
}

func (e exemptions) String() string {
	return strings.Join(append([]string{e.counted}, e.plain...), ",")
}

// CheckExemption refuses nodes that Slurm may suspend, if [Client.ExemptFromSuspension] cannot
// exempt them.
func (c Config) CheckExemption(nodes nodeset.Set) error {
	if c.Version.AtLeast(23, 2) {
		return nil
	}
	return fault.Errorf(fault.Usage, "refused: Slurm's power saving (SuspendTime) may suspend %v in the middle of the work, and Slurm %v "+
		"cannot be told otherwise while it runs; list the nodes in SuspendExcNodes in slurm.conf, and run scontrol reconfigure",
		nodes, c.Version)
}

// ExemptFromSuspension adds nodes to SuspendExcNodes, which takes Slurm 23.02 or later. It lasts
// until the controller reads slurm.conf again. Like [Client.Drain] it passes no gate.
func (c *Client) ExemptFromSuspension(ctx context.Context, nodes nodeset.Set) error {
	config, listed, err := c.currentExemptions(ctx)
	if err != nil {
		return err
	}
	if err := config.CheckExemption(nodes); err != nil {
		return err
	}
	missing := nodes.Difference(listed.certain())
	if listed.counted == "" {
		return c.editExemptions(ctx, "+=", missing)
	}
	if missing.IsEmpty() {
		return nil
	}
	// Beside a count Slurm takes only a whole new list, and some releases split that within brackets too.
	listed.plain = slices.AppendSeq(listed.plain, missing.All())
	return c.send(ctx, exemptionUpdate("=", listed.String()))
}

// EndExemption takes back what [Client.ExemptFromSuspension] has added for the nodes. It spares a
// node that slurm.conf exempts, since the site may have added it there meanwhile.
func (c *Client) EndExemption(ctx context.Context, nodes nodeset.Set) error {
	if file, err := c.fileConfig(ctx); err == nil { // a host need not have the file
		nodes = nodes.Difference(parseExemptions(file.PowerSaving.ExcNodes).certain())
	}
	config, listed, err := c.currentExemptions(ctx)
	if err != nil || !config.Version.AtLeast(23, 2) { // an older controller lists only what slurm.conf does
		return err
	}
	if listed.counted == "" {
		return c.editExemptions(ctx, "-=", nodes.Intersect(listed.certain()))
	}
	if !slices.ContainsFunc(listed.plain, nodes.Contains) {
		return nil
	}
	listed.plain = slices.DeleteFunc(listed.plain, nodes.Contains)
	return c.send(ctx, exemptionUpdate("=", listed.String()))
}

// currentExemptions asks the controller, since slurm.conf lacks what scontrol has changed.
func (c *Client) currentExemptions(ctx context.Context) (Config, exemptions, error) {
	config, err := c.controllerConfig(ctx)
	if err != nil {
		// Not wrapped: its marks are about the reading, and would pass for the change's.
		return Config{}, exemptions{}, fault.Mark(fault.Errorf(fault.Of(err), "%v", err), fault.ErrNotSent)
	}
	return config, parseExemptions(config.PowerSaving.ExcNodes), nil
}

func (c *Client) editExemptions(ctx context.Context, operator string, nodes nodeset.Set) error {
	var calls []call
	for _, part := range split(nodes) {
		calls = append(calls, exemptionUpdate(operator, part.Hostlist()))
	}
	return c.sendAll(ctx, calls)
}

func exemptionUpdate(operator, list string) call {
	return call{argv: []string{"scontrol", "update", "SuspendExcNodes" + operator + list}}
}
