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
// three may each fail by itself. Health and Log then still hold what was read.
type Checkup struct {
	Power     Power
	Boot      Boot
	BootErr   error
	Health    Health
	HealthErr error
	Log       []LogEntry // the oldest first
	LogErr    error
}

// A Bound runs one read, and may end the read's context early. It returns the read's error,
// or its own.
type Bound func(ctx context.Context, read func(context.Context) error) error

// Checkups reads a [Checkup] over one connection to each BMC. A node's error is that of
// its power state, after which nothing more is asked of the node's BMC.
//
// If bound is not nil, each read passes through it. That happens once the BMC has its turn,
// so a timeout in bound does not count the wait for the turn. ipmitool and ipmipower keep
// to [IPMIOptions.Timeout] instead.
func (c *Client) Checkups(ctx context.Context, nodes nodeset.Set, bound Bound) fanout.Results[Checkup] {
	if bound == nil {
		bound = func(ctx context.Context, read func(context.Context) error) error { return read(ctx) }
	}
	return readAll(ctx, c.locateAll(nodes), "power, health and log", bound.checkup)
}

func (bound Bound) checkup(ctx context.Context, c *call) (Checkup, error) {
	var checkup Checkup
	protocol, err := c.read(ctx, func(d driver) error {
		state, err := readBounded(ctx, bound, d.power)
		if err != nil {
			return err
		}
		checkup.Power.State = state
		checkup.Boot, checkup.BootErr = readBounded(ctx, bound, d.boot)
		checkup.Health, checkup.HealthErr = readBounded(ctx, bound, d.health)
		checkup.Log, checkup.LogErr = readBounded(ctx, bound, d.log)
		return nil
	})
	if err != nil {
		return Checkup{}, err
	}
	checkup.Power.Protocol = protocol

	noRedfishHealth := protocol == Redfish && errors.Is(checkup.HealthErr, errors.ErrUnsupported)
	if noRedfishHealth && slices.Contains(c.endpoint.Order, IPMI) {
		checkup.Health, checkup.HealthErr = bound.healthOverIPMI(ctx, c)
	}
	return checkup, nil
}

// healthOverIPMI is for a BMC that reports no health over Redfish.
func (bound Bound) healthOverIPMI(ctx context.Context, c *call) (Health, error) {
	var health Health
	err := c.visit(ctx, IPMI, func(d driver) (err error) {
		health, err = readBounded(ctx, bound, d.health)
		return err
	})
	if err != nil {
		return Health{}, fmt.Errorf("this BMC reports no health over Redfish; ipmi: %w", err)
	}
	return health, nil
}

// readBounded passes a read that has a result through bound.
func readBounded[T any](ctx context.Context, bound Bound, read func(context.Context) (T, error)) (T, error) {
	var value T
	err := bound(ctx, func(ctx context.Context) (err error) {
		value, err = read(ctx)
		return err
	})
	return value, err
}
