package check_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func TestVerify(t *testing.T) {
	failed := []check.Finding{{Severity: check.Failed, Evidence: "down"}}
	fine := []check.Finding{{Severity: check.OK}}
	for name, c := range map[string]struct {
		// tries has the findings of each try. Another try fails the test.
		tries   [][]check.Finding
		timeout time.Duration
		nodes   string
		wantErr string
	}{
		"a late service":    {tries: [][]check.Finding{failed, fine}, timeout: time.Hour},
		"a warning":         {tries: [][]check.Finding{{{Severity: check.Warning}}}, timeout: time.Hour},
		"a failure":         {tries: [][]check.Finding{failed}, timeout: time.Nanosecond, wantErr: "gave up after 1ns: own: down"},
		"unknown":           {tries: [][]check.Finding{{{Evidence: "garbled"}}}, wantErr: "own is unknown: garbled"},
		"it needs root":     {tries: [][]check.Finding{{{NeedsRoot: true}}}, timeout: time.Hour, wantErr: "own is unknown"},
		"nothing applies":   {tries: [][]check.Finding{nil}, timeout: time.Hour, wantErr: "nothing was verified"},
		"it should apply":   {tries: [][]check.Finding{nil}, nodes: nodeName, wantErr: "finds nothing to check"},
		"it is for another": {nodes: "other1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			own := check.Check{Name: "own", Script: "true", Judge: func(check.Output) []check.Finding {
				require.NotEmpty(t, c.tries)
				findings := c.tries[0]
				c.tries = c.tries[1:]
				return findings
			}}
			if c.nodes != "" {
				own.Nodes = func(context.Context) (nodeset.Set, error) { return nodeset.MustParse(c.nodes), nil }
			}
			request := check.Request{Extra: []check.Check{own}, Only: []string{"own"}}
			verifier, err := newNode(t).client().Verifier(t.Context(), nodeset.MustParse(nodeName), request)
			require.NoError(t, err)
			_, err = verifier.Verify(t.Context(), nodeName, c.timeout)
			assert.Empty(t, c.tries)
			if c.wantErr == "" {
				assert.NoError(t, err)
				return
			}
			assert.ErrorContains(t, err, c.wantErr)
			assert.Equal(t, fault.Failed, fault.Of(err))
		})
	}
}
