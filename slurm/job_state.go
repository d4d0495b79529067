package slurm

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A JobState is the state of a job, under Slurm's name in lower case.
type JobState string

// The common states of a job. Slurm has more, which are kept.
const (
	JobPending     JobState = "pending"
	JobRunning     JobState = "running"
	JobSuspended   JobState = "suspended"
	JobCompleting  JobState = "completing"
	JobCompleted   JobState = "completed"
	JobCancelled   JobState = "cancelled"
	JobFailed      JobState = "failed"
	JobTimeout     JobState = "timeout"
	JobNodeFail    JobState = "node_fail"
	JobOutOfMemory JobState = "out_of_memory"
)

// jobStates holds every state, by Slurm's code for it.
var jobStates = map[string]JobState{
	"pd": JobPending, "r": JobRunning, "s": JobSuspended, "cg": JobCompleting, "cd": JobCompleted, "ca": JobCancelled,
	"f": JobFailed, "to": JobTimeout, "nf": JobNodeFail, "oom": JobOutOfMemory, "pr": "preempted", "bf": "boot_fail",
	"dl": "deadline", "cf": "configuring", "rs": "resizing", "rd": "resv_del_hold", "rq": "requeued", "rf": "requeue_fed",
	"rh": "requeue_hold", "rv": "revoked", "si": "signaling", "se": "special_exit", "so": "stage_out", "st": "stopped",
}

// ParseJobState reads a state's name or code, such as RUNNING or pd, in either case.
func ParseJobState(text string) (JobState, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	for code, state := range jobStates {
		if word == code || word == string(state) {
			return state, nil
		}
	}
	return "", fault.Errorf(fault.Usage,
		"%q is no job state; use pending, running, completed, failed, cancelled, timeout or another of Slurm's", text)
}

// stateOption returns the option that picks these states, if there are any.
func stateOption(name string, states []JobState) ([]string, error) {
	var words []string
	for _, state := range states {
		known, err := ParseJobState(string(state))
		if err != nil {
			return nil, err
		}
		words = append(words, strings.ToUpper(string(known)))
	}
	return listOption(name, words), nil
}

// among reports whether s is one of the states. An empty list accepts any state.
func (s JobState) among(states []JobState) bool {
	return len(states) == 0 || slices.Contains(states, s)
}
