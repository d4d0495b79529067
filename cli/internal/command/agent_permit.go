package command

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An agentRule says what an agent may give a read command. Its lists are separated by
// spaces, and have the names of inputName. What is in neither list is refused as well.
type agentRule struct {
	allow string
	// deny only records that an input was considered, for the test that none is forgotten.
	deny string
	// needsNodes refuses the command without a set.
	needsNodes bool
	// withheld says why the command is refused whole.
	withheld string
}

// forbidden refuses what an agent may not do. The server writes it to the audit log.
func forbidden(format string, args ...any) error {
	return fault.Mark(usagef("refused: "+format, args...), fault.ErrForbidden)
}

// parseForAgent parses a line, and lets through only a read command that agentReads has.
// That a command is forbidden comes before any mistake in its flags.
func parseForAgent(args []string) (*invocation, error) {
	in, err := parse(args)
	if !isGroup(in.node) {
		if refusal := permitCommand(in.node); refusal != nil {
			return nil, refusal
		}
		return in, err
	}
	if err != nil {
		return nil, err
	}
	return nil, usagef("name a whole command, of those that the description of read_command lists")
}

func permitCommand(node *kong.Node) error {
	name := nameOf(node)
	if _, reads := commandOf(node).(reader); !reads {
		return forbidden("%s is not a read command; plan_change has the changes that an agent may make", name)
	}
	rule, listed := agentReads[name]
	if !listed || rule.withheld != "" {
		return forbidden("%s is not for an agent: %s", name, cmp.Or(rule.withheld, "it is not known to be safe"))
	}
	return nil
}

// permitAll checks all flags and arguments of a line.
func (r agentRule) permitAll(in *invocation, readTimeout time.Duration) error {
	hasNodes := len(in.Nodes) > 0
	for _, value := range in.given {
		if err := r.permit(value, readTimeout); err != nil {
			return err
		}
		if inputName(value) == "SET" {
			hasNodes = true
		}
	}
	if r.needsNodes && !hasNodes {
		return errNoNodes
	}
	return nil
}

// permit checks one flag or argument. An agent may shorten the limit of a read, but not lift it.
func (r agentRule) permit(value *kong.Value, readTimeout time.Duration) error {
	name := inputName(value)
	if !r.allows(value) {
		return forbidden("%s is not for an agent; leave it out", name)
	}
	if value.Name != "timeout" {
		return nil
	}
	target := value.Target
	if !target.CanInt() { // the flag is a pointer
		target = target.Elem()
	}
	wanted := time.Duration(target.Int())
	if wanted <= 0 || wanted > readTimeout {
		return forbidden("an agent may only shorten the timeout of %v; give less, or leave %s out", readTimeout, name)
	}
	return nil
}

func (r agentRule) allows(value *kong.Value) bool {
	allowed := strings.Fields(r.allow + " " + agentGlobals.allow)
	return slices.Contains(allowed, inputName(value))
}

// help returns a command's help without the flags that would be refused, and with its
// own last line about the global flags.
func (r agentRule) help(node *kong.Node) []string {
	for _, flag := range flagsOf(node) {
		if !r.allows(flag.Value) {
			flag.Hidden = true
		}
	}
	lines := helpOf(node)
	lines[len(lines)-1] = "Of the flags of every command, an agent has -n SET, -x SET and -o FORMAT."
	return lines
}
