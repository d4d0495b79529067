package view

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func TestAFileThatCannotBeReplacedNamesInPlace(t *testing.T) {
	causes := []error{
		transport.ErrDirectoryNotWritable,
		transport.ErrAttributesNotKept,
		transport.ErrOwnerNotKept,
		transport.ErrNotRenamed,
	}
	for _, cause := range causes {
		err := fault.Mark(errors.New("cannot replace a"), cause)
		assert.Regexp(t, "^cannot replace a; .*--in-place", ChangeErrorText(err))
	}
}
