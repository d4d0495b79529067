package pdu

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A MIB says where a make of PDU keeps its values. Get one from [ParseMIB].
type MIB struct {
	model, outletName, outletState string
	stateOn, stateOff              int64
	commands                       map[PowerAction]command
	watts, amps                    reading
}

// A command is a value that is written to an outlet's row of a column.
type command struct {
	column string
	value  int
}

type reading struct {
	oid   string
	scale float64
}

const powerNet = ".1.3.6.1.4.1.318.1.1."

func apcCommands(column string) map[PowerAction]command {
	return map[PowerAction]command{PowerOn: {powerNet + column, 1}, PowerOff: {powerNet + column, 2}, PowerCycle: {powerNet + column, 3}}
}

// builtIn are PowerNet's rPDU and rPDU2 tables, which number the states the other way round.
var builtIn = []*MIB{{
	model: powerNet + "12.1.5.0", outletName: powerNet + "12.3.5.1.1.2", outletState: powerNet + "12.3.5.1.1.4",
	stateOn: 1, stateOff: 2, commands: apcCommands("12.3.3.1.1.4"),
	watts: reading{powerNet + "12.1.16.0", 1}, amps: reading{powerNet + "12.2.3.1.1.2", 0.1},
}, {
	model: powerNet + "26.2.1.8.1", outletName: powerNet + "26.9.2.3.1.3", outletState: powerNet + "26.9.2.3.1.5",
	stateOn: 2, stateOff: 1, commands: apcCommands("26.9.2.4.1.5"),
	watts: reading{powerNet + "26.4.3.1.5.1", 10}, amps: reading{powerNet + "26.6.3.1.5", 0.1},
}}

// ParseMIB reads the description of a make. It takes nothing over from APC's, since
// the number that means off there may mean reboot elsewhere. The keys are:
//
//	outletState, stateOn, stateOff    a column by outlet number, and its two values
//	outletCommand                     the column that commands are written to
//	commandOn, commandOff             a value, or COLUMN=VALUE for a column of its own
//	commandCycle                      optional; without it a cycle is off, wait, on
//	outletName, model                 optional: a column, and one value
//	watts, amps                       optional: one value, and a value or a column
//	wattsScale, ampsScale             what those are multiplied by; 1 if absent
//
// A PDU that cannot switch needs only watts or amps.
func ParseMIB(keys map[string]string) (*MIB, error) {
	p := mibParser{keys: keys}
	m := &MIB{
		model: p.oid("model"), outletName: p.oid("outletName"), outletState: p.oid("outletState"),
		stateOn: int64(p.integer("stateOn", p.text("stateOn"))), stateOff: int64(p.integer("stateOff", p.text("stateOff"))),
		watts: p.reading("watts"), amps: p.reading("amps"), commands: map[PowerAction]command{},
	}
	column := p.oid("outletCommand")
	for _, action := range []PowerAction{PowerOn, PowerOff, PowerCycle} {
		key := "command" + strings.ToUpper(string(action[:1])) + string(action[1:])
		if c, given := p.command(key, column); given {
			if slices.Contains(slices.Collect(maps.Values(m.commands)), c) {
				p.fail("%s is the same as another command", key)
			}
			m.commands[action] = c
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains(p.known, key) {
			return nil, fault.Errorf(fault.Usage, "%q is not a key here; there are %s", key, strings.Join(slices.Sorted(slices.Values(p.known)), ", "))
		}
	}
	if column != "" || len(m.commands) > 0 {
		p.require("switching", "commandOn", "commandOff", "outletState")
	}
	switch {
	case m.outletState != "":
		if p.require("outletState", "stateOn", "stateOff"); m.stateOn == m.stateOff {
			p.fail("stateOn and stateOff must differ")
		}
	case m.watts.oid == "" && m.amps.oid == "":
		p.fail("there is nothing to read; give outletState, watts or amps")
	}
	if p.err != nil {
		return nil, fault.Wrap(fault.Usage, p.err)
	}
	return m, nil
}

// A mibParser keeps the first error.
type mibParser struct {
	keys  map[string]string
	known []string
	err   error
}

func (p *mibParser) fail(format string, args ...any) {
	p.err = cmp.Or(p.err, fmt.Errorf(format, args...))
}

func (p *mibParser) text(key string) string {
	p.known = append(p.known, key)
	return p.keys[key]
}

func (p *mibParser) require(what string, keys ...string) {
	for _, key := range keys {
		if p.keys[key] == "" {
			p.fail("%s needs %s too; nothing is taken over from APC's tables", what, key)
		}
	}
}

var numericOID = regexp.MustCompile(`^\.?[012](\.(0|[1-9]\d{0,9})){2,}$`)

func (p *mibParser) oid(key string) string { return p.oidIn(key, p.text(key)) }

func (p *mibParser) oidIn(key, text string) string {
	if text == "" {
		return ""
	} else if !numericOID.MatchString(text) {
		p.fail("%s: %q is not an OID in numbers, such as .1.3.6.1.4.1.318", key, text)
	}
	return "." + strings.TrimPrefix(text, ".")
}

func (p *mibParser) integer(key, text string) int {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil && p.keys[key] != "" {
		p.fail("%s: %q is not a whole number", key, text)
	}
	return int(n)
}

func (p *mibParser) command(key, column string) (_ command, given bool) {
	value := p.text(key)
	if value == "" {
		return command{}, false
	}
	if own, rest, found := strings.Cut(value, "="); found {
		column, value = p.oidIn(key, strings.TrimSpace(own)), strings.TrimSpace(rest)
	}
	if column == "" {
		p.fail("%s needs outletCommand, or a column of its own as in COLUMN=VALUE", key)
	}
	return command{column, p.integer(key, value)}, true
}

func (p *mibParser) reading(key string) reading {
	text := cmp.Or(p.text(key+"Scale"), "1")
	scale, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(scale) || math.IsInf(scale, 0) || scale <= 0 {
		p.fail("%sScale: %q is not a number above 0, such as 0.1", key, text)
	}
	return reading{p.oid(key), scale}
}

// of scales a value, without the noise of 82 × 0.1. PDUs say -1 for what they
// do not measure.
func (r reading) of(v value) (_ float64, ok bool) {
	n, ok := v.number()
	return math.Round(float64(n)*r.scale*1000) / 1000, ok && n >= 0
}

func (m *MIB) stateOf(v value) PowerState {
	switch n, ok := v.number(); {
	case ok && n == m.stateOn:
		return On
	case ok && n == m.stateOff:
		return Off
	}
	return Unknown
}

var errCannotSwitch = fault.Wrap(fault.Usage, errors.New("the PDUs' OIDs have no commands; add outletCommand, commandOn and commandOff"))
