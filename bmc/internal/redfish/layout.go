package redfish

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	layoutVersion = 1
	// layoutLife is how long a layout is trusted.
	layoutLife = 24 * time.Hour
)

// A Layout is what an inspection has learnt about where a BMC keeps the health of a node. It
// holds paths and no health, and only saves requests. The zero Layout knows nothing.
type Layout struct {
	Version int `json:"version"`
	// Found is when everything was last looked at.
	Found time.Time `json:"found"`
	// Shape is a digest of what changes when hardware comes, goes or is complained of.
	Shape string `json:"shape"`
	// Expand is the value of $expand that the BMC takes, or "".
	Expand string `json:"expand,omitempty"`
	// Conditions is the path of ServiceConditions, or "".
	Conditions string `json:"conditions,omitempty"`
	// Pages are the pages of the subsystems that hold anything.
	Pages []subsystemPage `json:"pages,omitempty"`
	// Skip lists what costs a request and adds nothing: the systems of other nodes, chassis
	// without any health, and empty classic pages.
	Skip []Link `json:"skip,omitempty"`
	// Dangling has the links that led nowhere from the start. Any other that does so has gone missing.
	Dangling []string `json:"dangling,omitempty"`
	// Power is the node's power state. Resources come and go with it.
	Power string `json:"power,omitempty"`
}

// ParseLayout reads what [Layout.String] wrote. Any other text gives the zero Layout.
func ParseLayout(text string) Layout {
	var l Layout
	if err := json.Unmarshal([]byte(text), &l); err != nil || l.Version != layoutVersion {
		return Layout{}
	}
	return l
}

// String returns the layout in its stored form.
func (l Layout) String() string {
	text, _ := json.Marshal(l) // all its types can be encoded
	return string(text)
}

func (l Layout) isFresh() bool {
	age := time.Since(l.Found)
	return age >= 0 && age < layoutLife
}

// shape returns a digest of the signs that pages which held nothing may hold something now: the
// power state, the chassis with their states and numbers of sensors, the managers' status and
// firmware, and the conditions of the service. Every inspection reads these anyway.
func (w *sensorWalk) shape(own *System, managers []Controller, service Condition) string {
	var signs []string
	add := func(facts ...any) { signs = append(signs, fmt.Sprintln(facts...)) }
	addStatus := func(of string, status Condition) {
		add(of, status.State, status.Health, status.HealthRollup)
		for _, cause := range status.Conditions {
			add(of, cause.Severity, cause.MessageID, cause.Message)
		}
	}
	add(own.PowerState, own.BiosVersion, own.SerialNumber)
	for _, c := range w.chassis {
		if !c.isBlank() {
			add(c.key(), c.Status.State, c.listed)
		}
	}
	for _, m := range managers {
		add(m.key(), m.FirmwareVersion)
		addStatus(m.key(), m.Status)
	}
	addStatus("service", service)

	slices.Sort(signs) // the order in which the BMC lists things does not matter
	sum := sha256.Sum256([]byte(strings.Join(slices.Compact(signs), "")))
	return fmt.Sprintf("%x", sum[:8])
}
