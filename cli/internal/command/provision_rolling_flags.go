package command

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/provision"
)

// verifyFlags choose the checks that a node must pass after the work.
type verifyFlags struct {
	Verify        commaList `placeholder:"NAME,...|all" help:"Checks of node check that each node must pass at the end; unknown is no pass"`
	VerifyTimeout period    `placeholder:"D" help:"Give a node this long to pass those checks (default: 3m, or --wait-timeout if shorter)"`
}

func (f verifyFlags) verification() provision.Verification {
	return provision.Verification{Verify: f.Verify, VerifyTimeout: time.Duration(f.VerifyTimeout)}
}

func checksToVerify(site *cluster.Cluster) []string {
	return append(checkNames(site), "all")
}

// A commaList is the type of a flag that takes names with commas, and may be repeated. Unlike a
// []string it refuses an empty value, which would pass for no flag.
type commaList []string

// Decode adds the names of one use of the flag.
func (l *commaList) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("a")
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(token.String(), ",") {
		if isBlank(name) {
			return errors.New("has an empty name; was it an unset variable?")
		}
		*l = append(*l, strings.TrimSpace(name))
	}
	return nil
}

// groupLimits is the type of a flag that takes ATTRIBUTE=N with commas, and may be repeated. A limit
// of zero stands for the word none.
type groupLimits map[string]int

// Decode adds the limits of one use of the flag.
func (l *groupLimits) Decode(ctx *kong.DecodeContext) error {
	var pairs commaList
	if err := pairs.Decode(ctx); err != nil {
		return err
	}
	if *l == nil {
		*l = groupLimits{}
	}
	for _, pair := range pairs {
		attribute, number, _ := strings.Cut(pair, "=")
		limit, err := atLeast[int](1)(number)
		if attribute == "" || err != nil && number != "none" {
			return fmt.Errorf("%q is not an attribute with a number of nodes from 1, such as rack=1", pair)
		}
		if earlier, given := (*l)[attribute]; given && earlier != limit {
			return fmt.Errorf("has two limits for %s", attribute)
		}
		(*l)[attribute] = limit
	}
	return nil
}

// applyTo returns the limits with those of the flag in their place.
func (l groupLimits) applyTo(limits map[string]int) map[string]int {
	if len(l) == 0 {
		return limits
	}
	merged := map[string]int{}
	maps.Copy(merged, limits)
	maps.Copy(merged, l)
	maps.DeleteFunc(merged, func(_ string, limit int) bool { return limit == 0 })
	return merged
}

// limitsByAttribute offers the strictest limit for each attribute of the inventory.
func limitsByAttribute(site *cluster.Cluster) []string {
	attributes, _ := site.Attributes(site.Nodes()) // the inventory has all of its own nodes
	var limits []string
	for _, attribute := range attributes {
		limits = append(limits, attribute.Name+"=1")
	}
	return slices.Compact(limits)
}
