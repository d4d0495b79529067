package fabric

import (
	"math"
	"regexp"
	"strconv"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// A Counter counts events of one kind.
type Counter struct {
	Name string
	// Value is the count since the counter was last cleared. In a sample it is the rise.
	Value uint64
	// Saturated says that the counter has reached its greatest value, where it stays until
	// it is cleared. The true number may be any above Value.
	Saturated bool
	// Reset says that the counter was cleared during a sample. Value is the count since then.
	Reset bool
}

// PortCounters are the counters of a port.
type PortCounters struct {
	Port
	// Counters count errors.
	Counters []Counter
	// Congestion counts the time in which the port had to wait before it could send.
	// A sound link does that under load.
	Congestion []Counter
}

const congestionCounter = "PortXmitWait"

// newPortCounters sorts a port's counters into errors and congestion.
func newPortCounters(port Port, counters []Counter) PortCounters {
	p := PortCounters{Port: port}
	for _, counter := range counters {
		if counter.Name == congestionCounter {
			p.Congestion = append(p.Congestion, counter)
		} else {
			p.Counters = append(p.Counters, counter)
		}
	}
	return p
}

// ceilings are the values at which counters stop. They follow from the widths of the
// fields in InfiniBand's attribute PortCounters.
var ceilings = map[string]uint64{
	"LocalLinkIntegrityErrors":     1<<4 - 1,
	"ExcessiveBufferOverrunErrors": 1<<4 - 1,
	"LinkErrorRecoveryCounter":     math.MaxUint8,
	"LinkDownedCounter":            math.MaxUint8,
	"PortXmitConstraintErrors":     math.MaxUint8,
	"PortRcvConstraintErrors":      math.MaxUint8,
	"SymbolErrorCounter":           math.MaxUint16,
	"PortRcvErrors":                math.MaxUint16,
	"PortRcvRemotePhysicalErrors":  math.MaxUint16,
	"PortRcvSwitchRelayErrors":     math.MaxUint16,
	"PortXmitDiscards":             math.MaxUint16,
	"QP1Dropped":                   math.MaxUint16,
	"VL15Dropped":                  math.MaxUint16,
	congestionCounter:              math.MaxUint32,
}

// trafficField matches the names of fields that count traffic, or nothing.
var trafficField = lazy.Regexp(`Select|Data$|Pkts$`)

// parseCounters returns the counters of errors and congestion in the text. Field captures
// a name and a value. If its group wide matches too, the counter has 64 bits.
func parseCounters(field *regexp.Regexp, text string) []Counter {
	var counters []Counter
	wideGroup := field.SubexpIndex("wide")
	for _, m := range field.FindAllStringSubmatch(text, -1) {
		name := m[field.SubexpIndex("name")]
		value, err := strconv.ParseUint(m[field.SubexpIndex("value")], 10, 64)
		if err != nil || trafficField().MatchString(name) {
			continue
		}
		ceiling, known := ceilings[name]
		isWide := wideGroup >= 0 && m[wideGroup] != ""
		if isWide || !known {
			ceiling = math.MaxUint64
		}
		counters = append(counters, Counter{Name: name, Value: value, Saturated: value == ceiling})
	}
	return counters
}
