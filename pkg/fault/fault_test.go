package fault_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func ExampleOf() {
	err := fault.Errorf(fault.Unreachable, "no route to exe1")
	err = errors.Join(fmt.Errorf("reading the kernel: %w", err), errors.New("exe2 exited 1"))
	fmt.Println(fault.Of(err), fault.Of(err).ExitCode())
	// Output: unreachable 3
}

func ExampleMark() {
	err := fault.Mark(errors.New("connection reset"), fault.ErrOutcomeUnknown)
	fmt.Println(err, "-", fault.Delivery(err))
	// Output: connection reset - outcome unknown
}

func TestExitCode(t *testing.T) {
	_, parseErr := nodeset.Parse("exe[")
	usage := fault.Wrap(fault.Usage, io.EOF)
	silent := fault.Wrap(fault.Unreachable, io.EOF)
	for name, c := range map[string]struct {
		err  error
		code int
	}{
		"no error":                      {nil, 0},
		"no class":                      {io.EOF, 1},
		"an error is never a success":   {fault.Wrap(fault.OK, io.EOF), 1},
		"a deadline is no interrupt":    {context.DeadlineExceeded, 1},
		"a malformed set":               {fmt.Errorf("-n: %w", parseErr), 2},
		"cancelled":                     {fmt.Errorf("dial: %w", context.Canceled), 130},
		"the outermost class wins":      {fault.Wrap(fault.Failed, silent), 1},
		"a mark keeps the class":        {fault.Mark(silent, fault.ErrNotSent), 3},
		"2 comes before 1":              {errors.Join(io.EOF, usage), 2},
		"3 comes before 2":              {errors.Join(silent, usage), 3},
		"130 comes before all, however": {errors.Join(silent, errors.Join(usage, context.Canceled)), 130},
	} {
		assert.Equal(t, c.code, fault.Of(c.err).ExitCode(), name)
	}
}

func TestClassAndMarkLeaveTheErrorAlone(t *testing.T) {
	err := fault.Mark(fault.Wrap(fault.Usage, io.EOF), fault.ErrAuth)
	assert.EqualError(t, err, io.EOF.Error())
	assert.ErrorIs(t, err, io.EOF)
	assert.ErrorIs(t, err, fault.ErrAuth)
	assert.NotErrorIs(t, err, fault.ErrTrust)
	assert.NoError(t, fault.Mark(fault.Wrap(fault.Usage, nil), fault.ErrAuth))
}

func TestDeliveryIsTheMarkThatCallsForMostCare(t *testing.T) {
	notSent := fault.Mark(io.EOF, fault.ErrNotSent)
	assert.NoError(t, fault.Delivery(io.EOF))
	assert.Equal(t, fault.ErrNotSent, fault.Delivery(notSent))
	assert.Equal(t, fault.ErrNotTried, fault.Delivery(fault.Mark(notSent, fault.ErrNotTried)))
	assert.Equal(t, fault.ErrOutcomeUnknown, fault.Delivery(errors.Join(notSent, fault.Mark(io.EOF, fault.ErrOutcomeUnknown))))
}
