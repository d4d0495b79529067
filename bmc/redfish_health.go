package bmc

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
)

// severityOf reads a Redfish health. Any word but OK, Warning and Critical is Unrated.
func severityOf(health string) Severity {
	var s Severity
	if err := s.UnmarshalText([]byte(health)); err != nil {
		return Unrated
	}
	return s
}

// survey starts a survey of the BMC, and finds what on it belongs to the node.
func (d *redfishDriver) survey(ctx context.Context) (*redfish.Survey, *redfish.Scope, error) {
	s, err := d.system(ctx)
	if err != nil {
		return nil, nil, err
	}
	survey := d.conn.Survey()
	survey.ReadRoot(ctx)
	return survey, survey.Scope(ctx, s, d.bmc.systemPath() != ""), nil
}

// layoutKey is the key under which the file of paths keeps the node's layout. It differs
// between the nodes of one BMC.
func (b *BMC) layoutKey() string { return strings.TrimSpace(b.address() + " health " + b.systemPath()) }

func (d *redfishDriver) health(ctx context.Context) (Health, error) {
	s, err := d.system(ctx)
	if err != nil {
		return Health{}, err
	}
	paths := d.bmc.client.systemPaths
	remembered, _ := paths.get(d.bmc.layoutKey()) // a damaged file only costs requests
	inspector := redfish.Inspector{
		Survey:     d.conn.Survey(),
		System:     s,
		IsNamed:    d.bmc.systemPath() != "",
		Known:      redfish.ParseLayout(remembered),
		IsThorough: d.bmc.client.thorough,
	}
	found := inspector.Inspect(ctx)
	result := diagnose(found)
	namesSubsystem := slices.ContainsFunc(s.Rollups(), func(p redfish.Part) bool { return p.Status.IsFaulty() })
	isUnexplained := worstOf(result.sums) > worstOf(result.causes) && !namesSubsystem
	if isUnexplained || inspector.IsThorough {
		found = inspector.InspectAll(ctx)
		result = diagnose(found)
	}
	if layout := found.Layout.String(); layout != remembered {
		paths.put(d.bmc.layoutKey(), layout)
	}

	problems := result.problems()
	failure := inspector.Survey.Err()
	isRated := s.Status.Health != "" || s.Status.HealthRollup != ""
	if !isRated && len(found.Readings) == 0 && len(found.Detectors) == 0 && len(problems) == 0 {
		return Health{}, cmp.Or(failure, unsupported("this BMC reports no health over Redfish"))
	}
	health := healthOf(problems, Redfish)
	health.Notes = result.notes
	health.Unasked = found.Unasked
	health.ServiceConditions = len(causeProblems("", found.ServiceConditions))
	if failure != nil && health.Severity == OK {
		health.Severity = Unrated
	}
	return health, incomplete(failure)
}
