package mcp

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/cluster"
)

func TestTheConfigurationKnowsEveryActionAndNoOther(t *testing.T) {
	var names []string
	for _, a := range actions {
		family, _, _ := strings.Cut(a.name, "-")
		names = append(names, family, a.name)
	}
	slices.Sort(names)

	described, err := cluster.Schema("Site")
	require.NoError(t, err)
	text, err := json.Marshal(described)
	require.NoError(t, err)
	var site jsonschema.Schema
	require.NoError(t, json.Unmarshal(text, &site))
	assert.ElementsMatch(t, slices.Compact(names), site.Properties["spec"].Properties["mcp"].Properties["allow"].Items.Enum)
}
