package view

import (
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/repair"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

// hints name the flags that help against a cause. The library knows no flags: it states
// the cause, and marks the error with [fault.Mark]. Each hint continues the sentence of
// the marked error.
var hints = map[error]string{
	change.ErrNotAdmitted: ", or give --force",
	change.ErrNoConfirm:   "; use a terminal, or give -y",

	check.ErrLogDenied: "; try --sudo or -r",

	cluster.ErrSetExists:        ", or give --force to replace it",
	cluster.ErrNotGrouped:       "; run it again with -b",
	cluster.ErrNoContext:        ", or give --context",
	cluster.ErrContextNotStored: "; choose a context with --context or CLUSTERCTL_CONTEXT",
	cluster.ErrAccountViaSlurm:  "; leave out --via slurm or the account",
	cluster.ErrNoBootPath:       ", or give --boot-path",

	provision.ErrMustWait:         "; give --wait",
	provision.ErrNothingToWaitFor: "; leave out --wait or --no-reset",
	provision.ErrOptionNeedsWait:  ": --trust-new-key, --check, --verify and --wait-timeout need --wait",
	provision.ErrOldHostKey:       ": if the installation puts that back, use --keep-host-keys",

	provision.ErrTooManyFailures:    " (--max-failures)",
	provision.ErrTooManyUnavailable: " (--max-unavailable)",
	provision.ErrNeedsRoot:          ": -r or --sudo",
	provision.ErrQuotedCommand:      ", or give it with --script",
	provision.ErrColleaguesRun:      "; to go on with it under your account, give --take-over",
	provision.ErrOtherCluster:       "; choose that one with --context",

	repair.ErrSharedCause:    " with --max-repairs",
	repair.ErrChecksNeedRoot: ": give -r or --sudo",

	provision.ErrGroupUnavailable: " (--max-per)",
	provision.ErrDeadline:         " (--until)",
	provision.ErrNothingToVerify:  ": --verify-timeout needs --verify",
	check.ErrNeedsRoot:            "; give -r or --sudo",

	secrets.ErrNoPermission: "; try --sudo",

	slurm.ErrMayHaveJobs: ", or give --lose-jobs",
	slurm.ErrJobsHidden:  ", use a Slurm operator's account, or give --lose-jobs",
	slurm.ErrHeldByRun:   ", have its operator abort it, or give --lose-jobs",
	slurm.ErrJobsUnknown: "; give --lose-jobs to go on without knowing",
	slurm.ErrNotListed:   ", or give --not-in-slurm",

	bmc.ErrMayLock:        ", as with bmc status --credential NAME",
	bmc.ErrStaysOff:       "; to power it on, give --on-if-off",
	bmc.ErrRestartNotSeen: ": see with bmc status whether it is back, and give --wait next time",
	pdu.ErrStaysOff:       "; to switch them on, give --on-if-off",
	pdu.ErrMayBeOff:       "; to cycle it even if it is off, give --on-if-off",

	fanout.ErrOutputTooLong: "; --output-dir and --stream have no limit",

	transport.ErrNotRecursive:         "; give -R to copy it",
	transport.ErrSameName:             "; fetch their directories with -R",
	transport.ErrDirectoryNotWritable: "; try -r or --sudo, or --in-place if the file itself is writable",
	transport.ErrAttributesNotKept:    "; --in-place writes into it instead",
	transport.ErrOwnerNotKept:         "; use --sudo, or --in-place to write into it",
	transport.ErrNotRenamed:           "; if it is a mount point, use --in-place",
}

// Explain words an error for the operator, with each hint right after its cause.
func Explain(err error) string {
	text := fault.Text(err)
	for mark, cause := range fault.Marks(err) {
		hint, known := hints[mark]
		if !known {
			continue
		}
		// The error of a whole fan-out bears its nodes' marks without quoting their
		// causes, and so gets no hint.
		said := fault.Text(cause)
		if !strings.Contains(text, said+hint) {
			text = strings.Replace(text, said, said+hint, 1)
		}
	}
	return text
}
