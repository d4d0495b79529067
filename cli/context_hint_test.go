package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWithNoCurrentContextTheFlagIsNamed(t *testing.T) {
	o := newOperator(t)
	file := o.write("site.yaml", strings.Replace(twoContexts, "currentContext: a\n", "", 1))
	assert.Contains(t, o.refused("--config", file, "node", "select", "@s:who"),
		"which context? Set currentContext (known: a, b), or give --context")
}
