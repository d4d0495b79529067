package command

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
)

func commandsOf(node *kong.Node) []*kong.Node {
	if len(node.Children) == 0 {
		return []*kong.Node{node}
	}
	var all []*kong.Node
	for _, child := range node.Children {
		all = append(all, commandsOf(child)...)
	}
	return all
}

func isRead(node *kong.Node) bool {
	_, ok := node.Target.Addr().Interface().(reader)
	return ok
}

// inputsOf returns a command's flags and arguments, with the flags of its groups
// but not the global ones.
func inputsOf(node *kong.Node) []*kong.Value {
	values := slices.Clone(node.Positional)
	for _, flag := range node.Flags {
		values = append(values, flag.Value)
	}
	if node.Parent != nil && node.Parent.Parent != nil {
		values = append(values, inputsOf(node.Parent)...)
	}
	return values
}

func assertDecided(t *testing.T, name string, rule agentRule, inputs []*kong.Value) {
	t.Helper()
	var names []string
	for _, value := range inputs {
		names = append(names, inputName(value))
		// Kong acts on these while it parses, which is before any rule is looked at.
		assert.Empty(t, value.Tag.Type, "%s %s must not be one of Kong's file types", name, inputName(value))
		assert.Empty(t, value.Tag.Envs, "%s %s must not come from Kong's environment", name, inputName(value))
	}
	if rule.withheld == "" {
		ruled := strings.Fields(rule.allow + " " + rule.deny)
		assert.ElementsMatch(t, names, ruled, "%s has %q: allow or deny each in agent_rules.go", name, names)
	}
}

func TestEveryReadIsDecidedForAgents(t *testing.T) {
	root := fullTree()
	left := maps.Clone(agentReads)
	assertDecided(t, "every command", agentGlobals, inputsOf(root))
	for _, node := range commandsOf(root) {
		name := strings.Join(pathOf(node), " ")
		if rule, listed := agentReads[name]; isRead(node) {
			delete(left, name)
			assert.True(t, listed, "%s is a read command: say in agent_rules.go what an agent may do with it", name)
			if strings.HasPrefix(name, "bmc ") {
				rule.deny += " --credential" // it would send any of the site's secrets to a BMC
			}
			assertDecided(t, name, rule, inputsOf(node))
		}
	}
	assert.Empty(t, left, "agent_rules.go lists what is no read command")
}
