package bmc

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Severity says how bad something is. Greater is worse.
type Severity int

// The severities.
const (
	Unrated Severity = iota // the BMC does not say
	OK
	Warning
	Critical
)

var severityNames = []string{"Unknown", "OK", "Warning", "Critical"}

func (s Severity) String() string {
	if s < Unrated || s > Critical {
		return fmt.Sprintf("Severity(%d)", int(s))
	}
	return severityNames[s]
}

// MarshalText returns Unknown, OK, Warning or Critical.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText writes, in any case.
func (s *Severity) UnmarshalText(text []byte) error {
	i := slices.IndexFunc(severityNames, func(name string) bool { return strings.EqualFold(name, string(text)) })
	if i < 0 {
		return fault.Errorf(fault.Usage, "%q is not a severity; use ok, warning or critical", text)
	}
	*s = Severity(i)
	return nil
}

// A Sensor is a measurement, or a part such as a power supply that has only a state.
type Sensor struct {
	Name     string
	Value    *float64 // nil if it measures nothing
	Unit     string   // C, RPM, V, W, A, %, or as the BMC spells it
	State    string   // in words, if it has any
	Severity Severity
	// The thresholds are nil where the BMC has none.
	LowerCritical, LowerWarning, UpperWarning, UpperCritical *float64
}

// Sensors reads the sensors of each node.
func (c *Client) Sensors(ctx context.Context, nodes nodeset.Set) fanout.Results[[]Sensor] {
	return readAll(ctx, c.fleet(nodes), "sensors", reading(driver.sensors))
}

// Sensors reads the sensors.
func (b *BMC) Sensors(ctx context.Context) ([]Sensor, error) {
	return runOne(ctx, b, reading(driver.sensors))
}

var units = map[string]string{"cel": "C", "degrees c": "C", "volts": "V", "watts": "W", "amps": "A", "percent": "%", "rpm": "RPM", "unspecified": ""}

// normalized gives both protocols' sensors one spelling, and rates those that
// the BMC has not.
func (s Sensor) normalized() Sensor {
	if unit, ok := units[strings.ToLower(s.Unit)]; ok {
		s.Unit = unit
	}
	for _, number := range []**float64{&s.Value, &s.LowerCritical, &s.LowerWarning, &s.UpperWarning, &s.UpperCritical} {
		if rounded := math.Round(*cmp.Or(*number, new(math.NaN()))*1000) / 1000; math.IsNaN(rounded) || math.IsInf(rounded, 0) {
			*number = nil
		} else {
			*number = &rounded
		}
	}
	if s.Value == nil {
		s.Unit = ""
	} else if s.Severity == Unrated && cmp.Or(s.LowerCritical, s.LowerWarning, s.UpperWarning, s.UpperCritical) != nil {
		s.Severity, _ = s.crossing()
	}
	return s
}

// crossing returns the worst threshold that the value has reached, in words too.
func (s Sensor) crossing() (Severity, string) {
	for _, t := range []struct {
		limit    *float64
		side     int
		severity Severity
	}{{s.UpperCritical, 1, Critical}, {s.LowerCritical, -1, Critical}, {s.UpperWarning, 1, Warning}, {s.LowerWarning, -1, Warning}} {
		// Firmware writes zero for a threshold that it does not have.
		if t.limit != nil && *t.limit != 0 && cmp.Compare(*s.Value, *t.limit) != -t.side {
			return t.severity, fmt.Sprintf(", %s the %s limit of %s",
				[]string{"below", "at", "above"}[cmp.Compare(*s.Value, *t.limit)+1], strings.ToLower(t.severity.String()), s.amount(*t.limit))
		}
	}
	return OK, ""
}

func (s Sensor) amount(value float64) string {
	return strings.TrimSpace(strconv.FormatFloat(value, 'f', -1, 64) + " " + s.Unit)
}

// Health is what is wrong with a node.
type Health struct {
	Severity Severity  // OK, or that of the worst problem
	Problems []Problem // the worst first
	Protocol Protocol
}

// A Problem is something that is not OK.
type Problem struct {
	Severity  Severity
	Component string // "CPU Temp"
	Text      string // "97 C, above the critical limit of 90 C"
}

func (p Problem) String() string { return p.Component + ": " + p.Text }

func sensorProblems(sensors []Sensor) (problems []Problem) {
	for _, s := range sensors {
		if s.Severity <= OK {
			continue
		}
		text := cmp.Or(s.State, "health is "+s.Severity.String())
		if s.Value != nil {
			if _, crossed := s.crossing(); crossed != "" {
				text = s.amount(*s.Value) + crossed
			} else {
				text += ", at " + s.amount(*s.Value)
			}
		}
		problems = append(problems, Problem{s.Severity, s.Name, text})
	}
	return problems
}

// Health reads what is wrong with each node. An unhealthy node has no error.
func (c *Client) Health(ctx context.Context, nodes nodeset.Set) fanout.Results[Health] {
	return readAll(ctx, c.fleet(nodes), "health", readHealth)
}

// Health reads what is wrong with the node.
func (b *BMC) Health(ctx context.Context) (Health, error) { return runOne(ctx, b, readHealth) }

func readHealth(ctx context.Context, k *call) (Health, error) {
	var problems []Problem
	protocol, err := k.read(ctx, func(d driver) (err error) {
		problems, err = d.problems(ctx)
		return err
	})
	if err != nil {
		return Health{}, err
	}
	return healthOf(problems, protocol), nil
}

func healthOf(problems []Problem, protocol Protocol) Health {
	slices.SortStableFunc(problems, func(a, b Problem) int { return int(b.Severity - a.Severity) })
	h := Health{OK, problems, protocol}
	if len(problems) > 0 {
		h.Severity = problems[0].Severity
	}
	return h
}

// A LogEntry is an event in the BMC's hardware log.
type LogEntry struct {
	ID       string
	Time     time.Time // zero if the BMC's clock was not set
	Severity Severity
	Message  string
}

// A LogFilter picks entries. The zero value picks all. Entries whose time is not
// known pass Since, as they may be the newest.
type LogFilter struct {
	Since    time.Time
	Severity Severity // the least
}

// Log reads the event log of each node, the oldest entry first.
func (c *Client) Log(ctx context.Context, nodes nodeset.Set, f LogFilter) fanout.Results[[]LogEntry] {
	return readAll(ctx, c.fleet(nodes), "event log", f.read)
}

// Log reads the event log, the oldest entry first.
func (b *BMC) Log(ctx context.Context, f LogFilter) ([]LogEntry, error) {
	return runOne(ctx, b, f.read)
}

func (f LogFilter) read(ctx context.Context, k *call) ([]LogEntry, error) {
	entries, err := reading(driver.log)(ctx, k)
	return slices.DeleteFunc(entries, func(e LogEntry) bool {
		return max(e.Severity, OK) < f.Severity || !e.Time.IsZero() && e.Time.Before(f.Since)
	}), err
}
