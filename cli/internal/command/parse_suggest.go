package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/alecthomas/kong"
)

// restartBMC is the advice for "bmc reset cold", with which ipmitool restarts the BMC.
const restartBMC = `to restart the BMC itself and leave its node running, run: clusterctl bmc restart SET`

// unknownCommand is the error for a word that is none of a group's commands.
func unknownCommand(group *kong.Node, word string) error {
	typed := strings.Join(append(pathOf(group), word), " ")
	advice := "see: " + commandLine(group) + " --help"
	if strings.EqualFold(typed, "bmc reset") {
		advice = restartBMC
	} else if meant := nearestCommand(group, strings.ToLower(word)); meant != nil {
		advice = fmt.Sprintf("did you mean %q?", nameOf(meant))
	}
	return usagef("unknown command %q; %s", typed, advice)
}

// nearestCommand returns the command that the operator has probably meant, or nil.
// It never offers a change for a word that may have meant something gentler.
func nearestCommand(group *kong.Node, word string) *kong.Node {
	const tooFar = 3
	var nearest *kong.Node
	least := tooFar
	for _, child := range visible(group.Children) {
		distance := levenshtein.ComputeDistance(word, child.Name)
		if len(word) > 2 && strings.HasPrefix(child.Name, word) {
			distance = min(distance, 1)
		}
		isNearer := distance < min(least, len(word))
		isSafe := !isChange(child) || isSlipFor(word, child.Name)
		if isNearer && isSafe {
			nearest = child
			least = distance
		}
	}
	// A name that is right, but lacks its group, beats all but the smallest slip.
	if below := commandBelow(group, word); below != nil && least > 1 {
		return below
	}
	return nearest
}

// commandBelow finds a command of that name further down the tree. It leaves out "reset"
// and "restart", because the words do not say whether a node or its BMC is meant.
func commandBelow(group *kong.Node, name string) *kong.Node {
	if name == "reset" || name == "restart" {
		return nil
	}
	for _, child := range visible(group.Children) {
		if child.Name == name {
			return child
		}
		if found := commandBelow(child, name); found != nil {
			return found
		}
	}
	return nil
}

func isChange(command *kong.Node) bool {
	_, plans := commandOf(command).(planner)
	return plans
}

// isSlipFor reports whether word is name with two letters swapped, or with one dropped or
// doubled. Other near words tend to mean something else: get and set, undrain and drain.
func isSlipFor(word, name string) bool {
	slips := []string{name}
	for i := range len(name) {
		dropped := name[:i] + name[i+1:]
		doubled := name[:i+1] + name[i:]
		slips = append(slips, dropped, doubled)
		if i > 0 {
			swapped := []byte(name)
			swapped[i-1], swapped[i] = swapped[i], swapped[i-1]
			slips = append(slips, string(swapped))
		}
	}
	return len(word) > 2 && slices.Contains(slips, word)
}
