package ipmi

import (
	"cmp"
	"fmt"
	"slices"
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

// thresholdLevel reads a status as go-ipmi and ipmitool write it: ok, lnc, cr, unr.
func thresholdLevel(status string) Level {
	return map[string]Level{"ok": OK, "nc": Warning, "cr": Critical, "nr": Critical}[strings.TrimLeft(status, "lu")]
}

// A Sensor has either a value or a state.
type Sensor struct {
	Name, Unit, State           string
	Value                       *float64
	Level                       Level
	LowerCritical, LowerWarning *float64
	UpperWarning, UpperCritical *float64
}

// A record is what the BMC's repository says about a sensor.
type record struct {
	name          string
	owner, number uint8
	kind          types.SensorType
	reading       types.EventReadingType
}

func recordsOf(sdrs []*types.SDR) (records []record) {
	for _, sdr := range sdrs {
		r := record{name: strings.Trim(sdr.SensorName(), " \x00"), number: uint8(sdr.SensorNumber())}
		switch {
		case sdr.Full != nil:
			r.owner, r.kind, r.reading = uint8(sdr.Full.GeneratorID), sdr.Full.SensorType, sdr.Full.SensorEventReadingType
		case sdr.Compact != nil:
			r.owner, r.kind, r.reading = uint8(sdr.Compact.GeneratorID), sdr.Compact.SensorType, sdr.Compact.SensorEventReadingType
		default:
			continue
		}
		records = append(records, r)
	}
	return records
}

// discrete describes a sensor by the states that it asserts.
func (r record) discrete(offsets []uint8) Sensor {
	s := Sensor{Name: r.name, Level: OK}
	var states []string
	for _, offset := range offsets {
		data := types.EventData{EventData1: offset}
		if state := r.reading.EventString(r.kind, data); state != "" {
			states, s.Level = append(states, state), max(s.Level, levelOf(r.reading.EventSeverity(r.kind, data, false)))
		}
	}
	s.State = strings.Join(states, ", ")
	return s
}

// An Event is an entry of the system event log.
type Event struct {
	ID      uint16
	Time    time.Time // zero if the BMC's clock was not set
	Level   Level
	Message string
}

const eventSize = 16

func parseEvent(data []byte, records []record) (Event, error) {
	entry, err := types.ParseSEL(data)
	if err != nil {
		return Event{}, fmt.Errorf("an entry of the event log cannot be read: %w", err)
	}
	e := Event{ID: entry.RecordID, Level: OK, Message: fmt.Sprintf("OEM record %x", data[2:])}
	if entry.OEMTimestamped != nil {
		e.Time = entry.OEMTimestamped.Timestamp
	}
	if s := entry.Standard; s != nil {
		source := fmt.Sprintf("%v sensor %d", s.SensorType, s.SensorNumber)
		if i := slices.IndexFunc(records, func(r record) bool {
			return r.number == uint8(s.SensorNumber) && r.owner == uint8(s.GeneratorID)
		}); i >= 0 {
			source = records[i].name
		}
		e.Time, e.Level = s.Timestamp, levelOf(s.EventSeverity())
		e.Message = source + ": " + cmp.Or(s.EventString(), fmt.Sprintf("event %x", data[eventSize-4:]))
		if s.EventDir {
			e.Message += " (cleared)"
		}
	}
	// Small stamps count from the BMC's start, and the greatest means none.
	if e.Time = e.Time.UTC(); e.Time.Unix() <= 0x20000000 || e.Time.Unix() == 0xffffffff {
		e.Time = time.Time{}
	}
	return e, nil
}
