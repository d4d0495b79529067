package provision

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// StageVerify is the last stage of a rolling run or a reinstall that has checks to verify.
const StageVerify = "verify"

// defaultVerifyTimeout covers what may still come up after a login works: daemons, mounts, the
// fabric's ports and the GPUs' fabric manager.
const defaultVerifyTimeout = 3 * time.Minute

// ErrNothingToVerify marks the refusal of a [Verification] that has a timeout and no checks.
var ErrNothingToVerify = errors.New("a time to pass the checks is given, and no check")

// A Verifier returns a stage that succeeds on a node once the named checks pass there. The node has
// the timeout to get there, and with zero it has one try. The stage only reads, and works with
// [Step.Each]. Its Prepare refuses a name that no check has.
type Verifier func(checks []string, timeout time.Duration) Stage

// Verification says which health checks a node must pass at the end of the work.
type Verification struct {
	// Verify names the checks, for a [Verifier]. The name "all" stands for all of them.
	Verify []string `json:"verify,omitempty"`
	// VerifyTimeout is how long a node may take to pass. Zero is three minutes, or the timeout of
	// the other waits if that is shorter.
	VerifyTimeout time.Duration `json:"verifyTimeout,omitempty"`
}

func (v Verification) checkVerification() error {
	switch {
	case slices.ContainsFunc(v.Verify, func(name string) bool { return strings.TrimSpace(name) == "" }):
		return fault.Errorf(fault.Usage, "the name of a check to verify is empty")
	case v.VerifyTimeout < 0:
		return fault.Errorf(fault.Usage, "the time to pass the checks cannot be negative")
	case v.VerifyTimeout > 0 && len(v.Verify) == 0:
		return refuseOptions(ErrNothingToVerify)
	}
	return nil
}

// verifyStages returns [StageVerify], or nothing if no check is named.
func (v Verification) verifyStages(verifier Verifier, waitTimeout time.Duration) ([]Stage, error) {
	if len(v.Verify) == 0 {
		return nil, nil
	}
	if verifier == nil {
		return nil, fault.Errorf(fault.Usage, "the checks %s need a Verifier", strings.Join(v.Verify, ", "))
	}
	timeout := v.VerifyTimeout
	if timeout == 0 {
		timeout = min(defaultVerifyTimeout, waitTimeout)
	}
	stage := verifier(slices.Clone(v.Verify), timeout)
	stage.Name = StageVerify
	return []Stage{stage}, nil
}
