package change_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

func TestTheDigestCoversWhichCheckFailedButNotWhy(t *testing.T) {
	digest := func(bootHostErr error) [32]byte {
		armed := func(context.Context, nodeset.Set) ([]change.BootLink, error) { return nil, bootHostErr }
		guard, err := change.NewGuard(t.Context(), change.Checks{Armed: armed}, change.Starts, nodeset.MustParse("n1"))
		require.NoError(t, err)
		var preview change.Preview
		preview.Notes, preview.Unchecked = guard.Report()
		return preview.Digest()
	}
	first := digest(errors.New("read tcp 127.0.0.1:40001->127.0.0.1:22: connection reset by peer"))
	second := digest(errors.New("read tcp 127.0.0.1:40002->127.0.0.1:22: connection reset by peer"))
	assert.Equal(t, first, second)
	assert.NotEqual(t, first, digest(nil))
}
