package bmc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// longestProofPause ends the pauses between the reads that follow a write. They double from
// firstPoll, and so give a BMC about three seconds to show the write.
const longestProofPause = 2 * time.Second

// A proof reads a write back. It returns what is not as it was written, or "".
type proof func(context.Context) (mismatch string, err error)

// proveWrite returns the outcome of a write that ended with writeErr. It reads back a write that
// was accepted, and one whose reply was lost. It never repeats the write.
func proveWrite(ctx context.Context, what string, writeErr error, read proof) error {
	lostReply := errors.Is(writeErr, fault.ErrOutcomeUnknown)
	if writeErr != nil && !lostReply {
		return writeErr
	}
	mismatch, err := pollProof(ctx, read)
	switch {
	case err == nil && mismatch == "":
		return nil
	case lostReply:
		return writeErr // the BMC may yet carry the write out
	case err != nil:
		return afterSending("the BMC accepted "+what, fmt.Errorf("that cannot be read back: %w", err))
	default:
		return fmt.Errorf("the BMC accepted %s, but %s", what, fault.Excerpt(mismatch, 400))
	}
}

// pollProof reads until nothing mismatches, since some firmware shows a write only after a moment.
func pollProof(ctx context.Context, read proof) (mismatch string, err error) {
	for pause := firstPoll; ; pause *= 2 {
		mismatch, err = read(ctx)
		if err != nil || mismatch == "" || pause > longestProofPause {
			return mismatch, err
		}
		if err := progress.Sleep(ctx, pause); err != nil {
			return mismatch, err
		}
	}
}
