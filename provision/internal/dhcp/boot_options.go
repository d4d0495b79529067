package dhcp

import (
	"net/netip"
	"slices"
)

// A setting holds the values that an option can have for a host. There are several where the
// server's answer depends on what the client sends.
type setting struct {
	values []string
	// certain says that one of the values applies, whatever is set further out.
	certain bool
}

// maxAlternatives limits the values of a setting. It keeps the work in proportion to the size of the files.
const maxAlternatives = 32

// always returns the setting that has this value for every client.
func always(value string) setting { return setting{values: []string{value}, certain: true} }

// over returns what applies where s takes precedence over outer.
func (s setting) over(outer setting) setting {
	if s.certain {
		return s
	}
	return setting{values: union(s.values, outer.values), certain: outer.certain}
}

// or returns what applies where exactly one of the two settings does.
func (s setting) or(other setting) setting {
	return setting{values: union(s.values, other.values), certain: s.certain && other.certain}
}

// result returns the values without the empty value, which only takes an outer value back.
func (s setting) result() []string {
	if !slices.Contains(s.values, "") {
		return slices.Clip(s.values)
	}
	return slices.DeleteFunc(slices.Clone(s.values), func(value string) bool { return value == "" })
}

// union returns the values of a, and then those of b that a lacks. It edits neither.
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

// bootOptions are the settings that a host inherits.
type bootOptions struct {
	file       setting // the field of the packet
	fileOption setting // option 67
	nextServer setting
}

// over is [setting.over] for each of the options.
func (o bootOptions) over(outer bootOptions) bootOptions {
	return bootOptions{
		file:       o.file.over(outer.file),
		fileOption: o.fileOption.over(outer.fileOption),
		nextServer: o.nextServer.over(outer.nextServer),
	}
}

// or is [setting.or] for each of the options.
func (o bootOptions) or(other bootOptions) bootOptions {
	return bootOptions{
		file:       o.file.or(other.file),
		fileOption: o.fileOption.or(other.fileOption),
		nextServer: o.nextServer.or(other.nextServer),
	}
}

// orNothing returns what applies where o may or may not apply.
func (o bootOptions) orNothing() bootOptions { return o.or(bootOptions{}) }

func (o bootOptions) applyTo(h *Host) {
	h.BootFiles = union(o.fileOption.result(), o.file.result())
	h.NextServers = o.nextServer.result()
}

// subnets holds a value for each subnet, from which the subnet's hosts inherit.
type subnets[T any] struct {
	byPrefix map[netip.Prefix]T
	// lengths are those of the prefixes, sorted.
	lengths []int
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

// of returns the value of the narrowest subnet around the first of a host's addresses that has one.
func (s *subnets[T]) of(h *Host) (T, bool) {
	for _, address := range h.Addresses {
		for _, bits := range slices.Backward(s.lengths) {
			prefix, err := address.Prefix(bits)
			if err != nil { // the subnet is of the other family
				continue
			}
			if value, found := s.byPrefix[prefix]; found {
				return value, true
			}
		}
	}
	var none T
	return none, false
}
