package doctor

import (
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// A Status is how a check came out.
type Status string

// The statuses. Only Failed makes a [Report] an error.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// A Check is one thing that was looked at.
type Check struct {
	// Role is where the check was made. The role local is this machine.
	Role   string
	Name   string
	Status Status
	// Detail says what was found.
	Detail string
	// Fix says what to do. It is empty if all is well.
	Fix string

	// class is the class that a failed check gives to [Report.Err].
	class fault.Class
}

// passed returns a check of this machine that has passed. warned and failed are its like.
func passed(name, format string, args ...any) Check {
	return Check{Role: config.LocalRole, Name: name, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

func warned(name, detail, fix string) Check {
	return Check{Role: config.LocalRole, Name: name, Status: Warning, Detail: detail, Fix: fix}
}

func failed(name, detail, fix string) Check {
	return Check{Role: config.LocalRole, Name: name, Status: Failed, Detail: detail, Fix: fix, class: fault.Usage}
}

// A Report is all checks: those of this machine, then those of each role.
type Report []Check

// Count returns how many checks have the status.
func (r Report) Count(s Status) int {
	count := 0
	for _, check := range r {
		if check.Status == s {
			count++
		}
	}
	return count
}

// Err is nil unless a check failed. Its class is the worst that a check has: Usage for a problem
// of this machine, Failed for a role that lacks something, and Unreachable for a role that is down.
func (r Report) Err() error {
	worst := fault.OK
	for _, check := range r {
		worst = max(worst, check.class)
	}
	if worst == fault.OK {
		return nil
	}
	return fault.Errorf(worst, "%d of %d checks failed", r.Count(Failed), len(r))
}
