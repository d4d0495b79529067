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

// Status is what a PDU says of itself. What the PDU does not tell is nil or empty.
type Status struct {
	Model string
	Watts *float64
	// Amps has the current of each phase.
	Amps []float64
	// BankAmps has the current of each bank, which is a group of outlets behind one breaker.
	// These currents are a part of those of the phases.
	BankAmps []float64
	Outlets  []OutletStatus
}

// OutletStatus is one outlet of a [Status].
type OutletStatus struct {
	Number int
	Name   string // as the PDU has it
	State  PowerState
	Nodes  nodeset.Set // the nodes that [Options.Outlets] has on the outlet
}

// Status reads PDUs, within [Options.MaxConcurrent]. A result's Node is the PDU. If the credential
// cannot be had there are no results.
func (c *Client) Status(ctx context.Context, pdus nodeset.Set) (fanout.Results[Status], error) {
	pool, err := c.newSessionPool(ctx)
	if err != nil {
		return nil, err
	}
	defer pool.close()
	options := fanout.Options{Name: "read PDUs", Limit: c.options.MaxConcurrent}
	results := fanout.Map(ctx, pdus, options, func(ctx context.Context, pdu string) (Status, error) {
		var status Status
		err := pool.with(ctx, pdu, func(s *session) error { return s.readStatus(ctx, &status) })
		return status, err
	})
	return results, results.Err()
}

// readStatus fills in status. After an error, status has what was read before.
func (s *session) readStatus(ctx context.Context, status *Status) error {
	if err := s.detectMIB(ctx); err != nil {
		return err
	}
	model, err := s.get(ctx, s.mib.model)
	if err != nil {
		return err
	}
	status.Model = model.text()
	status.Watts, err = s.readWatts(ctx)
	if err != nil {
		return err
	}
	status.Amps, status.BankAmps, err = s.readAmps(ctx)
	if err != nil {
		return err
	}
	status.Outlets, err = s.readOutlets(ctx)
	if err != nil {
		return err
	}
	if status.Watts == nil && status.Amps == nil && status.BankAmps == nil && status.Outlets == nil {
		return fmt.Errorf("%s has no load and no outlets at the OIDs that were asked for", s.name)
	}
	return nil
}

// readWatts returns nil if the PDU does not measure its power.
func (s *session) readWatts(ctx context.Context) (*float64, error) {
	raw, err := s.get(ctx, s.mib.watts.oid)
	if err != nil {
		return nil, err
	}
	watts, measured := s.mib.watts.scaled(raw)
	if !measured {
		return nil, nil
	}
	return &watts, nil
}

// readAmps returns the currents of phases and banks. It takes the OID for a column, or else for one value.
func (s *session) readAmps(ctx context.Context) (phases, banks []float64, err error) {
	rows, err := s.column(ctx, s.mib.amps.oid)
	if err == nil && rows == nil {
		var only value
		only, err = s.get(ctx, s.mib.amps.oid)
		rows = []value{only}
	}
	if err != nil {
		return nil, nil, err
	}
	phaseRows, bankRows, err := s.splitOffBanks(ctx, rows)
	if err != nil {
		return nil, nil, err
	}
	ownRows, err := s.column(ctx, s.mib.bankAmps.oid)
	banks = append(s.mib.amps.measured(bankRows), s.mib.bankAmps.measured(ownRows)...)
	return s.mib.amps.measured(phaseRows), banks, err
}

// splitOffBanks sorts the rows of the column amps, in which APC's older table has both phases and banks.
func (s *session) splitOffBanks(ctx context.Context, rows []value) (phases, banks []value, err error) {
	numbers, err := s.column(ctx, s.mib.bankNumber)
	isBank := map[string]bool{} // by the row's index
	for _, row := range numbers {
		number, _ := row.number()
		isBank[strings.TrimPrefix(row.Name, s.mib.bankNumber)] = number > 0
	}
	for _, row := range rows {
		if isBank[strings.TrimPrefix(row.Name, s.mib.amps.oid)] {
			banks = append(banks, row)
		} else {
			phases = append(phases, row)
		}
	}
	return phases, banks, err
}

// readOutlets returns the outlets. If only their names cannot be read, it returns them
// together with the error.
func (s *session) readOutlets(ctx context.Context) ([]OutletStatus, error) {
	states, err := s.column(ctx, s.mib.outletState)
	if err != nil {
		return nil, err
	}
	nameRows, namesErr := s.column(ctx, s.mib.outletName)
	names := map[string]string{} // by the row's index
	for _, row := range nameRows {
		index := strings.TrimPrefix(row.Name, s.mib.outletName+".")
		names[index] = row.text()
	}

	var outlets []OutletStatus
	for _, row := range states {
		index := strings.TrimPrefix(row.Name, s.mib.outletState+".")
		number, err := strconv.Atoi(index)
		if err != nil {
			return outlets, fmt.Errorf(
				"%s numbers an outlet %s; let outletState go on up to the outlet's own number", s.name, index)
		}
		nodes, err := nodeset.Of(s.client.nodesOn[outletID{address: s.address, number: number}]...)
		if err != nil {
			return outlets, err
		}
		outlets = append(outlets, OutletStatus{Number: number, Name: names[index], State: s.mib.stateOf(row), Nodes: nodes})
	}
	return outlets, namesErr
}
