package render

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNodesAreAlikeIfTheyShareAllRows(t *testing.T) {
	table := NewTable("NODE", "BMC", "STATE", "+SERIAL")
	for i, node := range []string{"n1", "n2", "n3"} {
		table.Add(node, node+"-bmc", "on", fmt.Sprint(i))
	}
	table.Add("n1", "n1-bmc", "hot", "0")
	assert.Equal(t, "[n[2-3] n1]", fmt.Sprint(Alike(Result{Table: table, Fold: true}, false)))
	assert.Len(t, Alike(Result{Table: table, Fold: true}, true), 3)
	assert.Nil(t, Alike(Result{Table: table}, false))
}
