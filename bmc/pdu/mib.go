package pdu

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/gosnmp/gosnmp"
)

// A MIB says where a make of PDU keeps its values. Get one from [ParseMIB].
type MIB struct {
	// model is the OID of one value.
	model string
	// outletName is a column by outlet number.
	outletName string
	// outletState is a column by outlet number, whose values are stateOn and stateOff.
	outletState string
	stateOn     int64
	stateOff    int64
	// commands is empty for a PDU that cannot switch.
	commands map[PowerAction]command
	watts    meter
	amps     meter
	// bankNumber is a column beside amps. A row with a number above zero is a bank, and not a phase.
	bankNumber string
	// bankAmps is for tables that have the banks in a column of their own.
	bankAmps meter
}

// A command is a value that is written to an outlet's row of a column.
type command struct {
	column string
	value  int
}

// A meter is where a quantity is read, and what its raw values are multiplied by.
type meter struct {
	oid   string
	scale float64
}

// powerNet is the root of APC's hardware tables.
const powerNet = ".1.3.6.1.4.1.318.1.1."

// builtInMIBs are PowerNet's rPDU and rPDU2 tables. The two number the states in opposite ways.
var builtInMIBs = []*MIB{
	{
		model:       powerNet + "12.1.5.0",
		outletName:  powerNet + "12.3.5.1.1.2",
		outletState: powerNet + "12.3.5.1.1.4",
		stateOn:     1,
		stateOff:    2,
		commands:    apcCommands(powerNet + "12.3.3.1.1.4"),
		watts:       meter{oid: powerNet + "12.1.16.0", scale: 1},
		amps:        meter{oid: powerNet + "12.2.3.1.1.2", scale: 0.1},
		bankNumber:  powerNet + "12.2.3.1.1.5",
	},
	{
		model:       powerNet + "26.2.1.8.1",
		outletName:  powerNet + "26.9.2.3.1.3",
		outletState: powerNet + "26.9.2.3.1.5",
		stateOn:     2,
		stateOff:    1,
		commands:    apcCommands(powerNet + "26.9.2.4.1.5"),
		watts:       meter{oid: powerNet + "26.4.3.1.5.1", scale: 10},
		amps:        meter{oid: powerNet + "26.6.3.1.5", scale: 0.1},
		bankAmps:    meter{oid: powerNet + "26.8.3.1.5", scale: 0.1},
	},
}

func apcCommands(column string) map[PowerAction]command {
	return map[PowerAction]command{
		PowerOn:    {column: column, value: 1},
		PowerOff:   {column: column, value: 2},
		PowerCycle: {column: column, value: 3},
	}
}

// scaled returns the quantity that a raw value stands for. It returns false for a value that
// is no number or is negative, since PDUs say -1 for what they do not measure.
func (m meter) scaled(v value) (float64, bool) {
	n, ok := v.number()
	if !ok || n < 0 {
		return 0, false
	}
	// Rounding removes the noise of a product such as 82 × 0.1.
	return math.Round(float64(n)*m.scale*1000) / 1000, true
}

// measured returns the quantities of those rows that have one.
func (m meter) measured(rows []value) []float64 {
	var quantities []float64
	for _, row := range rows {
		if quantity, ok := m.scaled(row); ok {
			quantities = append(quantities, quantity)
		}
	}
	return quantities
}

// stateOf reads a value of the column outletState.
func (m *MIB) stateOf(v value) PowerState {
	n, ok := v.number()
	switch {
	case ok && n == m.stateOn:
		return On
	case ok && n == m.stateOff:
		return Off
	default:
		return Unknown
	}
}

// detectMIB finds out which tables the PDU has, unless the options say so. It fails at once
// if the PDU is known not to answer.
func (s *session) detectMIB(ctx context.Context) error {
	if s.readErr != nil || s.mib != nil {
		return s.readErr
	}
	// Outlets count before load: a PDU may have the old tables for its meter alone.
	var columns []string
	for _, m := range builtInMIBs {
		columns = append(columns, m.outletState)
	}
	for _, m := range builtInMIBs {
		columns = append(columns, m.amps.oid)
	}
	firstRows, err := s.read(ctx, func(snmp *gosnmp.GoSNMP) (*gosnmp.SnmpPacket, error) { return snmp.GetNext(columns) })
	if err != nil {
		return err
	}
	for i := range min(len(firstRows), len(columns)) {
		if strings.HasPrefix(firstRows[i].Name, columns[i]+".") {
			s.mib = builtInMIBs[i%len(builtInMIBs)]
			return nil
		}
	}
	return fmt.Errorf("%s has none of APC's tables; describe its make in bmc.pdu.snmp.oids", s.name)
}
