package pdu

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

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
		model:       p.oid("model"),
		outletName:  p.oid("outletName"),
		outletState: p.oid("outletState"),
		stateOn:     int64(p.integer("stateOn")),
		stateOff:    int64(p.integer("stateOff")),
		watts:       p.meter("watts"),
		amps:        p.meter("amps"),
	}
	commandColumn := p.oid("outletCommand")
	m.commands = p.commands(commandColumn)
	// A misspelt key is reported first, since it may be the cause of any other error.
	if err := p.checkAllKeysKnown(); err != nil {
		return nil, err
	}

	if commandColumn != "" || len(m.commands) > 0 {
		p.require("switching", "commandOn", "commandOff", "outletState")
	}
	if m.outletState != "" {
		p.require("outletState", "stateOn", "stateOff")
		if m.stateOn == m.stateOff {
			p.fail("stateOn and stateOff must differ")
		}
	}
	if m.outletState == "" && m.watts.oid == "" && m.amps.oid == "" {
		p.fail("there is nothing to read; give outletState, watts or amps")
	}
	if p.err != nil {
		return nil, p.err
	}
	return m, nil
}

var numericOID = regexp.MustCompile(`^\.?[012](\.(0|[1-9]\d{0,9})){2,}$`)

var commandKeys = map[PowerAction]string{PowerOn: "commandOn", PowerOff: "commandOff", PowerCycle: "commandCycle"}

// A mibParser reads the values of keys. It keeps the first error, and goes on.
type mibParser struct {
	keys map[string]string
	// known are the keys that have been asked for.
	known []string
	err   error
}

func (p *mibParser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fault.Errorf(fault.Usage, format, args...)
	}
}

// text returns the value of a key, and notes that the key is known.
func (p *mibParser) text(key string) string {
	p.known = append(p.known, key)
	return p.keys[key]
}

func (p *mibParser) checkAllKeysKnown() error {
	slices.Sort(p.known)
	for _, key := range slices.Sorted(maps.Keys(p.keys)) {
		if !slices.Contains(p.known, key) {
			return fault.Errorf(fault.Usage, "%q is not a key here; there are %s", key, strings.Join(p.known, ", "))
		}
	}
	return nil
}

// require fails unless all keys that a feature needs have values.
func (p *mibParser) require(feature string, keys ...string) {
	for _, key := range keys {
		if p.keys[key] == "" {
			p.fail("%s needs %s too; nothing is taken over from APC's tables", feature, key)
		}
	}
}

func (p *mibParser) oid(key string) string { return p.parseOID(key, p.text(key)) }

// parseOID returns an OID with its leading dot, or "" for an empty text.
func (p *mibParser) parseOID(key, text string) string {
	if text == "" {
		return ""
	}
	if !numericOID.MatchString(text) {
		p.fail("%s: %q is not an OID in numbers, such as .1.3.6.1.4.1.318", key, text)
	}
	return "." + strings.TrimPrefix(text, ".")
}

// integer returns zero for a key that has no value.
func (p *mibParser) integer(key string) int {
	text := p.text(key)
	if text == "" {
		return 0
	}
	return p.parseInteger(key, text)
}

func (p *mibParser) parseInteger(key, text string) int {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		p.fail("%s: %q is not a whole number", key, text)
	}
	return int(n)
}

// commands returns the commands that are given. Those without a column of their own use defaultColumn.
func (p *mibParser) commands(defaultColumn string) map[PowerAction]command {
	commands := map[PowerAction]command{}
	seen := map[command]bool{}
	for _, action := range []PowerAction{PowerOn, PowerOff, PowerCycle} {
		key := commandKeys[action]
		text := p.text(key)
		if text == "" {
			continue
		}
		c := p.parseCommand(key, text, defaultColumn)
		if seen[c] {
			p.fail("%s is the same as another command", key)
		}
		seen[c] = true
		commands[action] = c
	}
	return commands
}

// parseCommand reads VALUE or COLUMN=VALUE.
func (p *mibParser) parseCommand(key, text, defaultColumn string) command {
	column := defaultColumn
	if ownColumn, rest, found := strings.Cut(text, "="); found {
		column = p.parseOID(key, strings.TrimSpace(ownColumn))
		text = strings.TrimSpace(rest)
	}
	if column == "" {
		p.fail("%s needs outletCommand, or a column of its own as in COLUMN=VALUE", key)
	}
	return command{column: column, value: p.parseInteger(key, text)}
}

// meter reads a key such as watts, together with its scale.
func (p *mibParser) meter(key string) meter {
	text := cmp.Or(p.text(key+"Scale"), "1")
	scale, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(scale) || math.IsInf(scale, 0) || scale <= 0 {
		p.fail("%sScale: %q is not a number above 0, such as 0.1", key, text)
	}
	return meter{oid: p.oid(key), scale: scale}
}
