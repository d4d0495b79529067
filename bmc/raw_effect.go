package bmc

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/change"
)

var (
	// powerPath matches the standard reset actions, and those of vendors.
	powerPath = regexp.MustCompile(`(?i)reset|restart|reboot|shutdown|power[ _.]?(cycle|control|on\b|off|button)`)
	// otherReset matches the resets of something other than the node, which start no node.
	otherReset = regexp.MustCompile(`(?i)/(Manager\.Reset|Bios\.ResetBios|SecureBoot\.ResetKeys)\w*/?$`)
)

// resetEffects has the reset types that only start or only stop. Any other may do both.
var resetEffects = map[string]change.Effect{
	"on":               change.Starts,
	"forceon":          change.Starts,
	"forceoff":         change.Stops,
	"gracefulshutdown": change.Stops,
}

// postEffect judges what a post would do to its node, from the path and the body's fields.
// It returns zero for a post that does not look like a reset.
func postEffect(path string, fields map[string]json.RawMessage) change.Effect {
	if otherReset.MatchString(path) {
		return change.Stops // some firmware takes the node down with the BMC
	}
	var effect change.Effect
	for name, value := range fields {
		if !strings.EqualFold(name, "ResetType") {
			continue
		}
		resetType := strings.ToLower(strings.Trim(string(value), `"`))
		known, isKnown := resetEffects[resetType]
		if !isKnown {
			return change.Restarts
		}
		effect |= known
	}
	if effect == 0 && powerPath.MatchString(path) {
		return change.Restarts
	}
	return effect
}
