package cluster_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func TestATypedPasswordIsConfirmed(t *testing.T) {
	answers := []string{"first", "fisrt", "first"}
	prompt := func(context.Context, string) (secrets.Value, error) {
		answer := answers[0]
		answers = answers[1:]
		return secrets.New(answer), nil
	}
	c := openWithPassword(t, t.TempDir(), "prompt: true", cluster.Options{Prompt: prompt})
	assert.ErrorContains(t, c.ConfirmPassword(t.Context(), "it"), "differ")
	assert.NoError(t, c.ConfirmPassword(t.Context(), "it"))
	assert.NoError(t, c.ConfirmPassword(t.Context(), "bmc"), "a file is not asked for")
}

func TestASourceWithANameNeedsANode(t *testing.T) {
	c := openWithPassword(t, t.TempDir(), "command: [echo, 'for-{name}']", cluster.Options{})
	_, _, err := c.Credential(t.Context(), "it")
	assert.ErrorContains(t, err, "only for the BMCs of nodes")
}
