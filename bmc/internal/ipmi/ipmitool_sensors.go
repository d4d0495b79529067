package ipmi

import (
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The columns that follow the name in a line of "ipmitool sensor".
const (
	valueColumn = iota
	unitColumn
	statusColumn
	lowerFatalColumn
	lowerCriticalColumn
	lowerWarningColumn
	upperWarningColumn
	upperCriticalColumn
	upperFatalColumn
	columnsAfterName
)

// parseSensors reads what "ipmitool sensor" prints. It leaves out sensors with no reading.
func parseSensors(lines []string, records []record) []Sensor {
	var sensors []Sensor
	for _, line := range lines {
		if sensor, ok := parseSensor(line, records); ok {
			sensors = append(sensors, sensor)
		}
	}
	return sensors
}

func parseSensor(line string, records []record) (Sensor, bool) {
	// The name may itself hold the separator, so the columns count from the end.
	fields := strings.Split(line, "|")
	nameFields := len(fields) - columnsAfterName
	if nameFields < 1 {
		return Sensor{}, false
	}
	name := strings.TrimSpace(strings.Join(fields[:nameFields], "|"))
	columns := fields[nameFields:]
	status := strings.TrimSpace(columns[statusColumn])

	if offsets, isDiscrete := parseStateBits(status); isDiscrete {
		i := slices.IndexFunc(records, func(r record) bool { return r.name == name })
		if i < 0 {
			return Sensor{Name: name, State: status}, true
		}
		return records[i].discreteSensor(offsets), true
	}

	number := func(column int) *float64 { return parseNumber(columns[column]) }
	sensor := Sensor{
		Name:          name,
		Value:         number(valueColumn),
		Unit:          strings.TrimSpace(columns[unitColumn]),
		Level:         thresholdLevel(status),
		LowerCritical: cmp.Or(number(lowerCriticalColumn), number(lowerFatalColumn)),
		LowerWarning:  number(lowerWarningColumn),
		UpperWarning:  number(upperWarningColumn),
		UpperCritical: cmp.Or(number(upperCriticalColumn), number(upperFatalColumn)),
	}
	return sensor, sensor.Value != nil
}

// parseStateBits reads the status of a discrete sensor, such as 0x0180, and returns the
// offsets of the states that it asserts. It returns false for any other status.
func parseStateBits(status string) ([]uint8, bool) {
	const stateCount = 15
	bits, err := hex.DecodeString(strings.TrimPrefix(status, "0x"))
	if err != nil || len(bits) != 2 {
		return nil, false
	}
	var offsets []uint8
	for offset := range uint8(stateCount) {
		if hasBit(bits[offset/8], offset%8) {
			offsets = append(offsets, offset)
		}
	}
	return offsets, true
}

// parseNumber returns nil for anything but a finite number, such as ipmitool's "na".
func parseNumber(text string) *float64 {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return &value
}
