package slurm

import (
	"regexp"
	"slices"
	"strings"
)

// Slurm keeps one reason for each node. To lose none, a drain writes the earlier reason into its own:
//
//	power work (before: fan (before: DIMM dead))
//
// Each of these reasons is a layer. A resume takes the first layer off.
const earlierOpening = " (before: "

var (
	// earlierLookalike matches the part of a new reason that would be read as the start of an earlier one.
	earlierLookalike = regexp.MustCompile(`\(before:+`)
	// restartRemarks matches what Slurm appends to the reason of a node that restarts.
	restartRemarks = regexp.MustCompile(`( : (Not responding|Node unexpectedly rebooted|reboot requested|reboot issued))+$`)
	// runLayer matches the reason with which a rolling run holds a node.
	runLayer = regexp.MustCompile(`^rolling run [a-z2-7]{8}: `)
)

// asLayer respells a new reason so that no part of it can be read as an earlier reason.
func asLayer(reason string) string {
	return earlierLookalike.ReplaceAllString(reason, "(before")
}

// withEarlier returns the text that holds a new reason and an earlier one, which may be empty.
func withEarlier(reason, earlier string) string {
	if earlier == "" {
		return reason
	}
	return reason + earlierOpening + earlier + ")"
}

// withoutRestartRemarks takes off what Slurm has appended to the reason of a node that restarts.
func withoutRestartRemarks(text string) string { return restartRemarks.ReplaceAllString(text, "") }

// cutEarlier splits a text into its latest reason and the earlier one. It is the reverse of
// withEarlier. A remark that Slurm has appended to the whole text belongs to neither result.
func cutEarlier(text string) (reason, earlier string) {
	text = withoutRestartRemarks(text)
	reason, rest, found := strings.Cut(text, earlierOpening)
	if !found {
		return text, ""
	}
	end := closingParenthesis(rest)
	if end < 0 {
		return text, ""
	}
	return reason, rest[:end]
}

// closingParenthesis returns where an earlier reason ends in the text that follows its opening, or -1.
// That is the last parenthesis, unless Slurm has appended a remark with parentheses of its own.
// Counting alone would not do, since the parentheses of a reason need not come in pairs.
func closingParenthesis(rest string) int {
	for i := range len(rest) {
		if strings.HasPrefix(rest[i:], ") : ") && isBalanced(rest[:i]) && isBalanced(rest[i+1:]) {
			return i
		}
	}
	return strings.LastIndexByte(rest, ')')
}

func isBalanced(text string) bool { return strings.Count(text, "(") == strings.Count(text, ")") }

// layersOf returns the reasons in a text, the latest first.
func layersOf(text string) []string {
	var layers []string
	for text != "" {
		var reason string
		reason, text = cutEarlier(text)
		layers = append(layers, reason)
	}
	return layers
}

// Layers returns the reasons in the text, the latest first. Slurm's remarks about a restart are left
// out. Anything else that was appended to several reasons is one more reason, so that no finding is lost.
func (r Reason) Layers() []string {
	var layers []string
	for text := r.Text; text != ""; {
		reason, earlier := cutEarlier(text)
		layers = append(layers, reason)
		appended, _ := strings.CutPrefix(withoutRestartRemarks(text), withEarlier(reason, earlier))
		if appended != "" {
			layers = append(layers, strings.TrimPrefix(appended, " : "))
		}
		text = earlier
	}
	return layers
}

// runLayerOf returns the reason of the rolling run that holds a node, or nothing.
func runLayerOf(text string) string {
	layers := layersOf(text)
	if i := slices.IndexFunc(layers, runLayer.MatchString); i >= 0 {
		return layers[i]
	}
	return ""
}

// reasonToKeep returns the reason that a drain of the node must not lose, or "". "Not responding"
// alone is no such reason: Slurm sets it by itself, and nobody has found a fault with the node.
func reasonToKeep(n Node) string {
	onlySilent := n.Reason.Text == "Not responding" && !n.State.Has(Drain) && !n.State.Has(Fail)
	if !n.State.OutOfService() || onlySilent {
		return ""
	}
	return n.Reason.Text
}
