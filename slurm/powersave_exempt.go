package slurm

import (
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// exemptions is the value of SuspendExcNodes. An entry with a count, such as gpu[1-8]:2, exempts
// only some of its nodes, and Slurm may apply the count to the entries before it too. So only the
// entries after the last count are certain.
type exemptions struct {
	// counted is the text up to the end of the last entry that has a count.
	counted string
	// plain are the entries after counted.
	plain []string
}

// parseExemptions splits the text at the commas that are outside brackets.
func parseExemptions(text string) exemptions {
	var e exemptions
	start := 0
	openBrackets := 0
	for i, char := range text + "," {
		switch {
		case char == '[':
			openBrackets++
		case char == ']':
			openBrackets--
		case char == ',' && openBrackets == 0:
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

// certain returns the nodes that are sure to be exempt.
func (e exemptions) certain() nodeset.Set {
	var all nodeset.Builder
	for _, entry := range e.plain {
		nodes, _ := nodeset.Parse(entry) // an entry that is not understood exempts nothing for certain
		all.AddSet(nodes)
	}
	return all.Set()
}

func (e exemptions) String() string {
	return strings.Join(append([]string{e.counted}, e.plain...), ",")
}

// CheckExemption refuses the nodes if this release of Slurm is too old for
// [Client.ExemptFromSuspension]. Give it the nodes that Slurm may suspend.
func (c Config) CheckExemption(nodes nodeset.Set) error {
	if c.Version.AtLeast(23, 2) {
		return nil
	}
	const refusal = "refused: Slurm's power saving (SuspendTime) may suspend %v in the middle of the work, " +
		"and Slurm %v cannot be told otherwise while it runs; " +
		"list the nodes in SuspendExcNodes in slurm.conf, and run scontrol reconfigure"
	return fault.Errorf(fault.Usage, refusal, nodes, c.Version)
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
	// If the list has a count, Slurm takes only a whole new list. The nodes are named one by one,
	// because some releases also split that list at the commas within brackets.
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
	if err != nil {
		return err
	}
	if !config.Version.AtLeast(23, 2) {
		return nil // an older controller lists only what slurm.conf does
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

// currentExemptions returns the controller's list. slurm.conf lacks what scontrol has changed.
func (c *Client) currentExemptions(ctx context.Context) (Config, exemptions, error) {
	config, err := c.controllerConfig(ctx)
	if err != nil {
		return Config{}, exemptions{}, notSentAfter(err)
	}
	return config, parseExemptions(config.PowerSaving.ExcNodes), nil
}

// editExemptions adds the nodes to the list with the operator +=, or takes them out with -=.
func (c *Client) editExemptions(ctx context.Context, operator string, nodes nodeset.Set) error {
	var calls []call
	for _, part := range splitForArguments(nodes) {
		calls = append(calls, exemptionUpdate(operator, part.Hostlist()))
	}
	return c.sendAll(ctx, calls)
}

func exemptionUpdate(operator, list string) call {
	return call{argv: []string{"scontrol", "update", "SuspendExcNodes" + operator + list}}
}
