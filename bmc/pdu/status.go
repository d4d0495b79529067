package pdu

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A PowerState says whether an outlet has power.
type PowerState string

// The states.
const (
	On      PowerState = "On"
	Off     PowerState = "Off"
	Unknown PowerState = "Unknown" // the PDU gave a value that means neither
)

// Status is what a PDU says of itself. What it does not tell is zero.
type Status struct {
	Model string
	Watts *float64
	// Amps has the phases, and on some models the banks after them.
	Amps    []float64
	Outlets []OutletStatus
}

// OutletStatus is one outlet of a [Status].
type OutletStatus struct {
	Number int
	Name   string // as the PDU has it
	State  PowerState
	Nodes  nodeset.Set // those that [Options.Outlets] has on it
}

// Status reads PDUs, all at once. A result's Node is the PDU. If the credential
// cannot be had there are no results.
func (c *Client) Status(ctx context.Context, pdus nodeset.Set) (fanout.Results[Status], error) {
	v, err := c.newVisit(ctx)
	if err != nil {
		return nil, err
	}
	defer v.close()
	results := fanout.Map(ctx, pdus, fanout.Options{Name: "read PDUs", Limit: cap(c.slots)}, func(ctx context.Context, pdu string) (status Status, err error) {
		err = v.with(ctx, pdu, func(s *session) error { return s.read(ctx, &status) })
		return status, err
	})
	return results, results.Err()
}

func (s *session) read(ctx context.Context, status *Status) error {
	if err := s.begin(ctx); err != nil {
		return err
	}
	model, err := s.get(ctx, s.mib.model)
	if status.Model = model.text(); err == nil {
		err = s.readLoad(ctx, status)
	}
	if err == nil {
		err = s.readOutlets(ctx, status)
	}
	if err == nil && status.Watts == nil && status.Amps == nil && status.Outlets == nil {
		err = fmt.Errorf("%s has no load and no outlets at the OIDs that were asked for", s.name)
	}
	return err
}

func (s *session) readLoad(ctx context.Context, status *Status) error {
	v, err := s.get(ctx, s.mib.watts.oid)
	if err != nil {
		return err
	} else if watts, ok := s.mib.watts.of(v); ok {
		status.Watts = &watts
	}
	phases, err := s.column(ctx, s.mib.amps.oid)
	if err == nil && phases == nil {
		v, err = s.get(ctx, s.mib.amps.oid)
		phases = []value{v}
	}
	for _, phase := range phases {
		if amps, ok := s.mib.amps.of(phase); ok {
			status.Amps = append(status.Amps, amps)
		}
	}
	return err
}

func (s *session) readOutlets(ctx context.Context, status *Status) error {
	states, err := s.column(ctx, s.mib.outletState)
	if err != nil {
		return err
	}
	rows, err := s.column(ctx, s.mib.outletName)
	names := map[string]string{}
	for _, row := range rows {
		names[strings.TrimPrefix(row.Name, s.mib.outletName+".")] = row.text()
	}
	for _, row := range states {
		index := strings.TrimPrefix(row.Name, s.mib.outletState+".")
		number, err := strconv.Atoi(index)
		if err != nil {
			return fmt.Errorf("%s numbers an outlet %s; let outletState go on up to the outlet's own number", s.name, index)
		}
		nodes, err := nodeset.Of(s.client.feeds[socket{s.address, number}]...)
		if err != nil {
			return err
		}
		status.Outlets = append(status.Outlets, OutletStatus{number, names[index], s.mib.stateOf(row), nodes})
	}
	return err
}
