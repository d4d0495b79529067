// Package dhcp reads the host declarations out of the configuration of ISC dhcpd,
// Kea and dnsmasq. It does no I/O: [Gather] asks for the files, and [Parse] reads them.
package dhcp

import (
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// A Format is the server that a configuration is for.
type Format string

// The formats.
const (
	ISC     Format = "isc"
	Kea     Format = "kea"
	Dnsmasq Format = "dnsmasq"
)

// A Host is converted to provision.DHCPDeclaration, so the compiler keeps their fields
// alike. They are described there, where an alias would hide them from the manual.
type Host struct {
	Name         string
	File         string
	Line         int
	Addresses    []netip.Addr
	AddressNames []string
	MACs         []net.HardwareAddr
	ClientID     net.HardwareAddr
	HostName     string
	BootFiles    []string
	NextServers  []string
	Ignored      bool
}

// A Config is what the files declare.
type Config struct {
	Format Format
	Files  []string // in the order of reading
	Hosts  []Host
	Notes  []string // where the server may have more hosts, or a line is likely a mistake
}

// Parse reads the configuration at path, and all that it includes.
func Parse(files Files, path string) (*Config, error) {
	r := &reader{files: files, root: path, seen: map[string]bool{}}
	r.config.Format = files.formatOf(path)
	var err error
	switch r.config.Format {
	case ISC:
		err = parseISC(r)
	case Kea:
		err = parseKea(r)
	case Dnsmasq:
		err = parseDnsmasq(r)
	}
	if err != nil && len(r.config.Files) > 0 { // a stray first line may have hidden the format
		return nil, fmt.Errorf("%w (read in the %s format)", err, r.config.Format)
	}
	if err != nil {
		return nil, err
	}
	return &r.config, nil
}

// detect goes by the first line that only one of the servers would accept.
func detect(text string) Format {
	format := ISC
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		rest := strings.TrimLeft(line, "abcdefghijklmnopqrstuvwxyz0123456789-")
		switch {
		case line == "":
		case rest == "":
			format = Dnsmasq // a switch, or the first word of a statement
		case strings.HasPrefix(strings.TrimSpace(rest), "=") && !strings.HasSuffix(rest, ";") && !continues(rest):
			return Dnsmasq
		case format == ISC && strings.ContainsAny(line[:1], "{/<"):
			return Kea
		default:
			return ISC
		}
	}
	return format
}

// continues reports whether an expression of dhcpd goes on in the next line.
func continues(text string) bool { return strings.Count(text, "(") > strings.Count(text, ")") }

// A position is where something stands, for errors.
type position struct {
	file string
	line int
}

func (p position) errorf(format string, args ...any) error {
	if p.line == 0 {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d: %w", p.file, p.line, fmt.Errorf(format, args...))
}

// A setting is what an option can be for a host: a server that asks what kind of
// client it has before it has more than one answer.
type setting struct {
	values []string
	// certain says that one of the values applies, whatever is set further out.
	certain bool
}

// maxAlternatives keeps the work in proportion to the size of the files.
const maxAlternatives = 32

func always(value string) setting { return setting{values: []string{value}, certain: true} }

// over returns what applies where s takes precedence over outer.
func (s setting) over(outer setting) setting {
	if s.certain {
		return s
	}
	return setting{values: union(s.values, outer.values), certain: outer.certain}
}

// result leaves out the empty value, which takes an outer one back.
func (s setting) result() []string {
	if !slices.Contains(s.values, "") {
		return slices.Clip(s.values)
	}
	return slices.DeleteFunc(slices.Clone(s.values), func(value string) bool { return value == "" })
}

func union(a, b []string) []string {
	if len(a) == 0 {
		return b
	}
	a = slices.Clip(a)
	for _, value := range b {
		if len(a) < maxAlternatives && !slices.Contains(a, value) {
			a = append(a, value)
		}
	}
	return a
}

// bootOptions are those that a host inherits.
type bootOptions struct {
	// file is the field of the packet, and fileOption is option 67.
	file, fileOption, nextServer setting
}

func (o bootOptions) combine(other bootOptions, with func(a, b setting) setting) bootOptions {
	return bootOptions{
		file:       with(o.file, other.file),
		fileOption: with(o.fileOption, other.fileOption),
		nextServer: with(o.nextServer, other.nextServer),
	}
}

func (o bootOptions) over(outer bootOptions) bootOptions { return o.combine(outer, setting.over) }

// or returns what applies where exactly one of the two does.
func (o bootOptions) or(other bootOptions) bootOptions {
	return o.combine(other, func(a, b setting) setting {
		return setting{values: union(a.values, b.values), certain: a.certain && b.certain}
	})
}

// orNothing returns what applies where o may or may not.
func (o bootOptions) orNothing() bootOptions { return o.or(bootOptions{}) }

func (o bootOptions) applyTo(h *Host) {
	h.BootFiles = union(o.fileOption.result(), o.file.result())
	h.NextServers = o.nextServer.result()
}

// subnets finds what belongs to the narrowest subnet around a host's address.
type subnets[T any] struct {
	byPrefix map[netip.Prefix]T
	lengths  []int
}

func (s *subnets[T]) add(prefix netip.Prefix, value T) {
	if s.byPrefix == nil {
		s.byPrefix = map[netip.Prefix]T{}
	}
	s.byPrefix[prefix.Masked()] = value
	if i, found := slices.BinarySearch(s.lengths, prefix.Bits()); !found {
		s.lengths = slices.Insert(s.lengths, i, prefix.Bits())
	}
}

func (s *subnets[T]) of(h *Host) (value T, ok bool) {
	for _, address := range h.Addresses {
		for _, bits := range slices.Backward(s.lengths) {
			prefix, err := address.Prefix(bits)
			value, ok = s.byPrefix[prefix]
			if ok && err == nil {
				return value, true
			}
		}
	}
	return value, false
}

// parseOctets reads bytes in hexadecimal, between which stands one of separators.
// A leading zero may be left out.
func parseOctets(text, separators string) (net.HardwareAddr, bool) {
	octets := make([]byte, 0, (len(text)+1)/3)
	for more := true; more; {
		digits := text
		i := strings.IndexAny(text, separators)
		more = i >= 0
		if more {
			digits = text[:i]
			text = text[i+1:]
		}
		if len(digits) == 0 || len(digits) > 2 {
			return nil, false
		}
		pair := [2]byte{'0', '0'}
		copy(pair[2-len(digits):], digits)
		var err error
		octets, err = hex.AppendDecode(octets, pair[:])
		if err != nil {
			return nil, false
		}
	}
	return octets, true
}
