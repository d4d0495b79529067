package slurm

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// These marks are on the refusals of a [JobCheck], and say which of its fields would pass the
// nodes. Test for them with [errors.Is]. A refusal with several causes has the mark of only one.
var (
	// ErrMayHaveJobs marks nodes that have jobs, or whose state or name does not rule jobs out.
	// LoseJobs passes them.
	ErrMayHaveJobs = errors.New("the nodes may have jobs")
	// ErrJobsHidden marks nodes whose jobs PrivateData would hide. LoseJobs passes them.
	ErrJobsHidden = errors.New("jobs are hidden from this account")
	// ErrHeldByRun marks nodes that a rolling run holds. LoseJobs passes them.
	ErrHeldByRun = errors.New("a rolling run holds the nodes")
	// ErrJobsUnknown marks the refusal of all nodes when Slurm gave no answer. LoseJobs passes them.
	ErrJobsUnknown = errors.New("the jobs are unknown")
	// ErrNotListed marks a refusal whose only cause is that Slurm does not list some nodes.
	// NotInSlurm passes them, and so does LoseJobs.
	ErrNotListed = errors.New("the nodes are not listed in Slurm")
)

// remedies say what helps against each cause, short of passing the nodes.
var remedies = map[error]string{
	ErrMayHaveJobs: "drain and wait",
	ErrJobsHidden:  "set sudo: true on the role of slurm.role",
	ErrHeldByRun:   "wait for the run",
	ErrNotListed:   "check the names",
}

// A JobCheck keeps a node from being taken down if it may have jobs, or if a rolling run
// holds it. A [change.Guard] asks it.
type JobCheck struct {
	Client *Client
	// LoseJobs passes every node, and names those that would have been refused.
	LoseJobs bool
	// NotInSlurm passes the nodes that a Slurm which answered does not list.
	NotInSlurm bool
	// Off, if not empty, is why Slurm is not asked. Check then only says so.
	Off string
}

// RefusesNothing makes a JobCheck a [change.Advisory].
func (j JobCheck) RefusesNothing() bool { return j.LoseJobs || j.Off != "" }

// Check returns an error of class [fault.Usage] unless Slurm says that the nodes are free
// of jobs, and that no rolling run holds them other than that of [change.WithinRun]. The
// error is a [change.Refusal]. The notes are for the operator, and name what was let through.
func (j JobCheck) Check(ctx context.Context, nodes nodeset.Set) (notes []string, err error) {
	if j.Off != "" {
		return []string{"Slurm was not asked about jobs: " + j.Off}, nil
	}
	if j.Client == nil {
		return nil, fault.Errorf(fault.Usage, "the job check has no Slurm client")
	}
	found, err := j.Client.findJobs(ctx, nodes)
	if fault.Of(err) == fault.Interrupted {
		return nil, err
	}
	found.unanswered = err
	notes, err = j.decide(found, nodes)
	if err != nil {
		return nil, &jobRefusal{error: err, check: j, found: found}
	}
	return notes, nil
}

// A jobRefusal is a [change.Refusal]. It keeps the findings, to answer for any part of the nodes.
type jobRefusal struct {
	error
	check JobCheck
	found jobFindings
}

func (r *jobRefusal) Unwrap() error { return r.error }

// For returns what the check would have said of only these nodes.
func (r *jobRefusal) For(nodes nodeset.Set) error {
	_, err := r.check.decide(r.found, nodes)
	return err
}

// decide applies LoseJobs and NotInSlurm to the findings about some of the nodes.
//
// A note on what a field has let through starts with the name of that field's flag. The audit
// log stores these notes, so their wording is fixed.
func (j JobCheck) decide(found jobFindings, nodes nodeset.Set) (notes []string, err error) {
	risks, cause := found.risks(nodes)
	if renamed := nodes.Intersect(found.renamed); !renamed.IsEmpty() {
		notes = append(notes, fmt.Sprintf("Slurm has %v as %v", renamed, found.aliasesOf(renamed)))
	}
	if unknown := nodes.Intersect(found.unknown); !unknown.IsEmpty() {
		finding := fmt.Sprintf("Slurm does not list %v", unknown)
		switch {
		case j.NotInSlurm:
			notes = append(notes, "--not-in-slurm: "+finding)
		case len(risks) == 0:
			risks = []string{finding}
			cause = ErrNotListed
		default:
			risks = append(risks, finding)
		}
	}
	if len(risks) > 0 && !j.LoseJobs {
		return nil, fault.Mark(refuseFor(risks, cause), found.refusals(nodes, j.NotInSlurm)...)
	}
	for _, risk := range risks {
		notes = append(notes, "--lose-jobs: "+risk)
	}
	return notes, nil
}

// refuseFor returns the error that lists the risks, and ends in the remedy for the cause.
func refuseFor(risks []string, cause error) error {
	text := "refused: " + strings.Join(risks, "; ")
	if remedy, known := remedies[cause]; known {
		text += "; " + remedy
	}
	return fault.Mark(fault.Errorf(fault.Usage, "%s", text), cause)
}

// plural picks the word that agrees with the number of nodes.
func plural(nodes nodeset.Set, one, many string) string {
	if nodes.Len() == 1 {
		return one
	}
	return many
}
