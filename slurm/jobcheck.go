package slurm

import (
	"context"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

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
	found, err := j.look(ctx, nodes)
	if fault.Of(err) == fault.Interrupted {
		return nil, err
	}
	found.unanswered = err
	notes, err = j.judge(found, nodes)
	if err != nil {
		return nil, &jobRefusal{error: err, check: j, found: found}
	}
	return notes, nil
}

// A jobRefusal is a [change.Refusal].
type jobRefusal struct {
	error
	check JobCheck
	found jobFindings
}

func (r *jobRefusal) Unwrap() error { return r.error }

func (r *jobRefusal) For(nodes nodeset.Set) error {
	_, err := r.check.judge(r.found, nodes)
	return err
}

// judge applies the operator's choices to the findings about some of the nodes.
func (j JobCheck) judge(found jobFindings, nodes nodeset.Set) (notes []string, err error) {
	risks, remedy := found.risks(nodes)
	if renamed := nodes.Intersect(found.renamed); !renamed.IsEmpty() {
		notes = append(notes, fmt.Sprintf("Slurm has %v as %v", renamed, found.aliasesOf(renamed)))
	}
	if strangers := nodes.Intersect(found.strangers); !strangers.IsEmpty() {
		finding := fmt.Sprintf("Slurm does not list %v", strangers)
		switch {
		case j.NotInSlurm:
			notes = append(notes, "--not-in-slurm: "+finding)
		case len(risks) == 0:
			risks = []string{finding}
			remedy = "check the names, or give --not-in-slurm"
		default:
			risks = append(risks, finding)
		}
	}
	if len(risks) > 0 && !j.LoseJobs {
		return nil, fault.Errorf(fault.Usage, "refused: %s; %s", strings.Join(risks, "; "), remedy)
	}
	for _, risk := range risks {
		notes = append(notes, "--lose-jobs: "+risk)
	}
	return notes, nil
}

func plural(nodes nodeset.Set, one, many string) string {
	if nodes.Len() == 1 {
		return one
	}
	return many
}
