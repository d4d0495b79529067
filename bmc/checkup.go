package bmc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A Checkup is a node's power state, boot override, health and event log. The last
// three may fail by themselves.
type Checkup struct {
	Power     Power
	Boot      Boot
	BootErr   error
	Health    Health
	HealthErr error
	Log       []LogEntry // the oldest first
	LogErr    error
}

// A Bound runs one read, and may end its context early. It returns the read's error,
// or its own.
type Bound func(ctx context.Context, read func(context.Context) error) error

// Checkups reads all of that over one connection to each BMC. A node's error is that of
// its power state, after which nothing more is asked of it.
//
// Each read passes through bound, if not nil, once the BMC has its turn, so a timeout
// there does not count the wait for one.
// ipmitool and ipmipower keep to [IPMIOptions.Timeout] instead.
func (c *Client) Checkups(ctx context.Context, nodes nodeset.Set, bound Bound) fanout.Results[Checkup] {
	if bound == nil {
		bound = func(ctx context.Context, read func(context.Context) error) error { return read(ctx) }
	}
	return readAll(ctx, c.fleet(nodes), "power, health and log", bound.checkup)
}

func (bound Bound) checkup(ctx context.Context, k *call) (u Checkup, err error) {
	var problems []Problem
	readProblems := func(d driver) error {
		return bound(ctx, func(ctx context.Context) (err error) { problems, err = d.problems(ctx); return err })
	}
	u.Power.Protocol, err = k.read(ctx, func(d driver) error {
		err := bound(ctx, func(ctx context.Context) (err error) { u.Power.State, err = d.power(ctx); return err })
		if err == nil {
			u.BootErr = bound(ctx, func(ctx context.Context) (err error) { u.Boot, err = d.boot(ctx); return err })
			u.HealthErr = readProblems(d)
			u.LogErr = bound(ctx, func(ctx context.Context) (err error) { u.Log, err = d.log(ctx); return err })
		}
		return err
	})
	if err != nil {
		return Checkup{}, err
	}
	protocol := u.Power.Protocol
	if errors.Is(u.HealthErr, errors.ErrUnsupported) && protocol == Redfish && slices.Contains(k.endpoint.Order, IPMI) {
		if protocol, u.HealthErr = IPMI, k.visit(ctx, IPMI, readProblems); u.HealthErr != nil {
			u.HealthErr = fmt.Errorf("this BMC reports no health over Redfish; ipmi: %w", u.HealthErr)
		}
	}
	if u.HealthErr == nil {
		u.Health = healthOf(problems, protocol)
	}
	return u, nil
}
