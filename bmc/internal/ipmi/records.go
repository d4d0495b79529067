package ipmi

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
)

// A Level says how bad something is. Zero is not known.
type Level int

// The levels, in rising order.
const (
	OK Level = iota + 1
	Warning
	Critical
)

func levelOf(severity types.EventSeverity) Level {
	switch severity {
	case types.EventSeverityCritical:
		return Critical
	case types.EventSeverityWarning, types.EventSeverityDegraded, types.EventSeverityNonFatal:
		return Warning
	default:
		return OK
	}
}

// thresholdLevel reads a status as go-ipmi and ipmitool write it, such as ok, lnc, cr or unr.
func thresholdLevel(status string) Level {
	switch strings.TrimLeft(status, "lu") { // lower or upper
	case "ok":
		return OK
	case "nc": // non-critical
		return Warning
	case "cr", "nr": // critical, non-recoverable
		return Critical
	default:
		return 0
	}
}

// A Sensor has either a value or a state. A threshold that it lacks is nil.
type Sensor struct {
	Name          string
	Value         *float64
	Unit          string
	State         string
	Level         Level
	LowerCritical *float64
	LowerWarning  *float64
	UpperWarning  *float64
	UpperCritical *float64
}

// A record is what the BMC's repository says about a sensor. The owner and the number
// together identify the sensor in the event log.
type record struct {
	name    string
	owner   uint8
	lun     uint8
	number  uint8
	kind    types.SensorType
	reading types.EventReadingType
}

// parseRecords reads a dump of the repository. It leaves out records that it cannot read.
func parseRecords(dump []byte) []record { return recordsOf(splitRecords(dump)) }

// splitRecords returns those records of a dump that can be read.
func splitRecords(dump []byte) []*types.SDR {
	const headerSize = 5 // its last byte is the length of the rest
	var sdrs []*types.SDR
	for len(dump) >= headerSize {
		size := min(len(dump), headerSize+int(dump[headerSize-1]))
		if sdr, err := types.ParseSDR(dump[:size], 0); err == nil {
			sdrs = append(sdrs, sdr)
		}
		dump = dump[size:]
	}
	return sdrs
}

// recordsOf picks the records of sensors from the repository.
func recordsOf(sdrs []*types.SDR) []record {
	var records []record
	for _, sdr := range sdrs {
		if r, isSensor := recordOf(sdr); isSensor {
			records = append(records, r)
		}
	}
	return records
}

// recordOf returns false for a record of anything but a sensor that can be read.
func recordOf(sdr *types.SDR) (record, bool) {
	r := record{name: trimName(sdr.SensorName()), number: uint8(sdr.SensorNumber())}
	var generator types.GeneratorID
	switch {
	case sdr.Full != nil:
		generator = sdr.Full.GeneratorID
		r.kind = sdr.Full.SensorType
		r.reading = sdr.Full.SensorEventReadingType
	case sdr.Compact != nil:
		generator = sdr.Compact.GeneratorID
		r.kind = sdr.Compact.SensorType
		r.reading = sdr.Compact.SensorEventReadingType
	default:
		return record{}, false
	}
	r.owner = uint8(generator)
	r.lun = generator.LUN()
	return r, true
}

// trimName drops the padding of a sensor's name.
func trimName(name string) string { return strings.Trim(name, " \x00") }

// discreteSensor describes a sensor by the offsets of the states that it asserts.
func (r record) discreteSensor(offsets []uint8) Sensor {
	const deasserted = false
	level := OK
	var states []string
	for _, offset := range offsets {
		if r.meansAbsent(offset) {
			states = append(states, "absent")
			continue
		}
		data := types.EventData{EventData1: offset}
		state := r.reading.EventString(r.kind, data)
		if state == "" {
			continue
		}
		states = append(states, state)
		level = max(level, levelOf(r.reading.EventSeverity(r.kind, data, deasserted)))
	}
	return Sensor{Name: r.name, Level: level, State: strings.Join(states, ", ")}
}

// meansAbsent reports whether a state only says that a slot is empty, which is no fault.
func (r record) meansAbsent(offset uint8) bool {
	const (
		devicePresence, deviceAbsent = 0x08, 0 // a type of reading, and its state
		entityPresence, entityAbsent = 0x25, 1 // a type of sensor, and its state
	)
	if r.reading == devicePresence {
		return offset == deviceAbsent
	}
	return r.reading == types.EventReadingTypeSensorSpecific && r.kind == entityPresence && offset == entityAbsent
}

// An Event is an entry of the system event log.
type Event struct {
	ID      uint16
	Time    time.Time // zero if the BMC's clock was not set
	Level   Level
	Message string
	// Record is the entry as the BMC holds it.
	Record []byte
}

// eventSize is the number of bytes in an entry of the event log.
const eventSize = 16

// parseEvent reads an entry of the event log. The records give the sensors their names.
func parseEvent(data []byte, records []record) (Event, error) {
	entry, err := types.ParseSEL(data)
	if err != nil {
		return Event{}, fmt.Errorf("an entry of the event log cannot be read: %w", err)
	}
	standard := entry.Standard
	if standard == nil {
		event := Event{ID: entry.RecordID, Level: OK, Message: fmt.Sprintf("OEM record %x", data[2:]), Record: data}
		if entry.OEMTimestamped != nil {
			event.Time = clockTime(entry.OEMTimestamped.Timestamp)
		}
		return event, nil
	}

	text := cmp.Or(standard.EventString(), fmt.Sprintf("event %x", data[eventSize-4:]))
	if standard.EventDir {
		text += " (cleared)"
	}
	return Event{
		ID:      entry.RecordID,
		Time:    clockTime(standard.Timestamp),
		Level:   levelOf(standard.EventSeverity()),
		Message: sensorName(standard, records) + ": " + text,
		Record:  data,
	}, nil
}

// sensorName names the sensor behind an event, by its type and number if it has no record.
func sensorName(event *types.SELStandard, records []record) string {
	for _, r := range records {
		if r.number == uint8(event.SensorNumber) && r.owner == uint8(event.GeneratorID) {
			return r.name
		}
	}
	return fmt.Sprintf("%v sensor %d", event.SensorType, event.SensorNumber)
}

// clockTime returns a timestamp in UTC, or zero if it is not the time of a clock.
func clockTime(stamp time.Time) time.Time {
	const (
		lastSinceStart = 0x20000000 // smaller stamps count from the BMC's start
		unspecified    = 0xffffffff
	)
	if stamp.Unix() <= lastSinceStart || stamp.Unix() == unspecified {
		return time.Time{}
	}
	return stamp.UTC()
}
