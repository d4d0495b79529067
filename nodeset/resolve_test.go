package nodeset_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
)

var site = nodeset.MapResolver{
	Default: "role",
	Sources: map[string]map[string]string{
		"role": {"compute": "@rack:r[1-2]", "gpu": "gpu[01-12]", "login": "login1", "firstGPUs": "gpu0?", "none": ""},
		"rack": {"r1": "exe[1-4]", "r2": "exe[5-8]", "both": "@r1,@r2,@login", "all": "@r1"},
		"bad":  {"a": "@b", "b": "x1,@c", "c": "@a", "typo": "exe[4-1]"},
	},
}

func TestGroups(t *testing.T) {
	for expr, want := range map[string]string{
		"@compute!exe3":     "exe[1-2,4-8]",
		"@rack:r[1-2]":      "exe[1-8]",
		"@rack:both":        "exe[1-8],login1",
		"@*":                "exe[1-8],gpu[01-12],login1",
		"@rack:*":           "exe[1-4]",
		"exe*&@rack:r2":     "exe[5-8]",
		"gpu1? log*":        "gpu[10-12],login1",
		"*[2-3]":            "exe[2-3],gpu[02-03,12]",
		"new[1-12]!new1*":   "new[2-9]",
		"n1,x1!y!n?,n2!x*":  "n2",
		"@firstGPUs":        "gpu[01-09]",
		"@compute&@none":    "",
		"@@rack":            "all,both,r[1-2]",
		"@gpu^gpu[12-13],x": "gpu[01-11,13],x",
	} {
		s, err := nodeset.Resolve(t.Context(), expr, site)
		require.NoError(t, err, expr)
		assert.Equal(t, want, s.String(), expr)
	}
}

func TestBadGroups(t *testing.T) {
	for expr, want := range map[string]string{
		"@bad:a":            "cycle: @bad:a -> @bad:b -> @bad:c -> @bad:a",
		"@bad:typo":         `in @bad:typo: node set "exe[4-1]"`,
		"@compute!@gpus":    "column 10: unknown group @gpus",
		"@nowhere:x":        `unknown group source "nowhere"`,
		"@":                 "write @GROUP",
		"@rack:":            "write @GROUP",
		"@rack:r[1-999999]": "more than 65536",
	} {
		_, err := nodeset.Resolve(t.Context(), expr, site)
		assert.ErrorAs(t, err, new(*nodeset.ParseError), expr)
		assert.ErrorContains(t, err, want)
	}
}

// doubling has groups that each name the next one twice.
type doubling struct {
	nodeset.MapResolver
	depth int
	asked *int
}

func (d doubling) Resolve(_ context.Context, _, group string) (string, error) {
	*d.asked++
	if len(group) == d.depth {
		return "n1", nil
	}
	return fmt.Sprintf("@%[1]sx&@%[1]sx", group), nil
}

func TestEachGroupIsAskedOnce(t *testing.T) {
	r := doubling{depth: 60, asked: new(int)}
	s, err := nodeset.Resolve(t.Context(), "@x", r)
	require.NoError(t, err)
	assert.Equal(t, "n1", s.String())
	assert.Equal(t, 60, *r.asked)

	_, err = nodeset.Resolve(t.Context(), "@x", doubling{depth: -1, asked: new(int)})
	assert.ErrorContains(t, err, "nested more than 100 deep")
}

type failing struct{ nodeset.MapResolver }

var errDown = errors.New("the controller is down")

func (failing) Resolve(context.Context, string, string) (string, error) { return "", errDown }

func TestAResolversOwnErrorIsNoParseError(t *testing.T) {
	_, err := nodeset.Resolve(t.Context(), "@queue", failing{})
	assert.ErrorIs(t, err, errDown)
	assert.NotErrorAs(t, err, new(*nodeset.ParseError))

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = nodeset.Resolve(ctx, "@gpu", site)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestALongListHeedsItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := nodeset.Resolve(ctx, strings.Repeat("exe1 ", 10_000), nil)
	assert.ErrorIs(t, err, context.Canceled)
}
