package view_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func TestHintFollowsItsCause(t *testing.T) {
	cause := fault.Mark(errors.New("check the set"), fault.ErrNotSent, change.ErrNotAdmitted)
	assert.Equal(t, "check the set, or give --force", view.Explain(cause))
	assert.Equal(t, "exe1: check the set, or give --force (twice)", view.Explain(fmt.Errorf("exe1: %w (twice)", cause)))
	assert.Equal(t, "check the set, or give --force", view.Explain(fault.Mark(cause, change.ErrNotAdmitted)))
	assert.Equal(t, []string{"first", "check the set, or give --force"}, view.Messages(errors.Join(errors.New("first"), cause)))

	results := fanout.Results[bool]{{Node: "exe1", Err: cause}}
	assert.Equal(t, "1 of 1 host failed: exe1", view.Explain(results.Err()))
}
