package nodeset_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
)

func ExampleBuilder() {
	var odd nodeset.Builder
	for i := 1; i <= 5; i += 2 {
		if err := odd.Add(fmt.Sprint("exe", i)); err != nil {
			fmt.Println(err)
		}
	}
	odd.AddSet(nodeset.MustParse("gpu[1-2]"))
	fmt.Println(odd.Set())
	// Output: exe[1,3,5],gpu[1-2]
}

func TestABuilderGoesOnAfterItsSetIsTaken(t *testing.T) {
	var b nodeset.Builder
	assert.True(t, b.Set().IsEmpty())
	require.NoError(t, b.Add("exe2"))
	require.NoError(t, b.Add("login"))
	first := b.Set()

	require.NoError(t, b.Add("exe1"))
	require.NoError(t, b.Add("login"))
	require.Error(t, b.Add("exe[3-4]"))
	assert.Equal(t, "exe[1-2],login", b.Set().String())
	assert.Equal(t, "exe2,login", first.String())
}
