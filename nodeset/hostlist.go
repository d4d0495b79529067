package nodeset

import "strings"

const (
	// FreeIPMI refuses longer ranges, and more of them in one bracket.
	hostlistRangeLimit   = 16384
	hostlistBracketLimit = 1024
	// Both programs hold a number in a C long, and go wrong before its end.
	hostlistDigitLimit = 9
)

// Hostlist returns the set in the narrower syntax of Slurm and FreeIPMI, where
// only a number at the very end of a name may be folded: r[1-2]n[1-3] becomes
// r1n[1-3],r2n[1-3], and cn[1-2]-bmc becomes cn1-bmc,cn2-bmc. [Parse] reads
// what those programs print.
func (s Set) Hostlist() string {
	var terms []string
	for _, f := range s.families {
		texts := strings.Split(f.shape, slot)
		endsWithNumber := len(texts) > 1 && texts[len(texts)-1] == ""
		startsWithText := texts[0] != ""
		if endsWithNumber && startsWithText {
			terms = f.numbers.appendHostlist(terms, nil, texts)
			continue
		}
		f.numbers.walk(nil, texts, func(name string) bool {
			terms = append(terms, name)
			return true
		})
	}
	return strings.Join(terms, ",")
}

// appendHostlist appends the terms for the names of t that start with prefix. It spells
// out every dimension but the last. The texts are those around the numbers.
func (t *tree) appendHostlist(terms []string, prefix []byte, texts []string) []string {
	prefix = append(prefix, texts[0]...)
	var bracket []interval
	flush := func() {
		if len(bracket) > 0 {
			terms = append(terms, string(appendBracket(prefix, bracket)))
			bracket = nil
		}
	}
	for _, b := range t.branches {
		for n := b.first; !b.last.less(n); n = n.add(one) {
			switch {
			case b.rest != leaf:
				terms = b.rest.appendHostlist(terms, n.appendDigits(prefix), texts[1:])
			case n.width() > hostlistDigitLimit:
				flush()
				terms = append(terms, string(n.appendDigits(prefix)))
			default:
				piece := interval{first: n, last: b.last}
				if piece.count() > hostlistRangeLimit/2 {
					// Half, since printing joins pieces across 9999 and 10000.
					piece.last = n.add(number{lo: hostlistRangeLimit/2 - 1})
				}
				bracket = append(bracket, piece)
				n = piece.last
				if piece.last != b.last || len(bracket) == hostlistBracketLimit {
					flush()
				}
			}
		}
	}
	flush()
	return terms
}
