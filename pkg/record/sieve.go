package record

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// A sieve keeps the lines that a query cannot pick from being decoded, which is nearly all the
// cost of reading. It judges only whole lines in the form that [Log.Append] writes, and passes
// on any other.
type sieve struct {
	since   time.Time
	numbers wantedNumbers
	checks  []valueCheck
	pass    func(number int, text []byte)
	// held are the starts from before Since whose ends have not come, by id. Such a change may
	// yet turn out to have lasted until after Since.
	held map[string]heldLine
}

type heldLine struct {
	number int
	text   []byte
}

func newSieve(q query, pass func(number int, text []byte)) *sieve {
	s := &sieve{since: q.Since, pass: pass, held: map[string]heldLine{}}
	if len(q.Users) > 0 {
		s.addCheck(userKey, func(user string) bool { return q.picksUser(q.author(user)) })
	}
	if len(q.Actions) > 0 {
		s.addCheck(actionKey, q.picksAction)
	}
	if q.Nodes != nil {
		s.numbers = numbersOf(*q.Nodes)
		s.addCheck(nodesKey, func(expr string) bool {
			nodes, err := nodeset.Parse(expr)
			return err != nil || q.picksNodes(nodes)
		})
	}
	return s
}

func (s *sieve) addCheck(key string, picks func(value string) bool) {
	s.checks = append(s.checks, valueCheck{key: key, picks: picks, answers: map[string]bool{}})
}

// add takes the next line of a file.
func (s *sieve) add(number int, text []byte) {
	isPlain := bytes.HasPrefix(text, []byte(`{"v":1,`)) && bytes.HasSuffix(text, []byte("}\n"))
	if isPlain && (s.rulesOut(text) || s.takeIfOld(number, text)) {
		return
	}
	s.passHeld()
	s.pass(number, text)
}

func (s *sieve) rulesOut(text []byte) bool {
	if s.numbers != nil {
		if expr := plainValue(text, nodesKey); expr != nil && s.numbers.rulesOut(expr) {
			return true
		}
	}
	return slices.ContainsFunc(s.checks, func(c valueCheck) bool { return c.rulesOut(text) })
}

// takeIfOld holds or drops a line from before Since, and reports whether it has.
func (s *sieve) takeIfOld(number int, text []byte) bool {
	if s.since.IsZero() {
		return false
	}
	var when time.Time
	if when.UnmarshalText(plainValue(text, timeKey)) != nil || !when.Before(s.since) {
		return false
	}
	id := string(plainValue(text, idKey))
	switch change.Phase(plainValue(text, phaseKey)) {
	case change.Started:
		s.held[id] = heldLine{number: number, text: slices.Clone(text)}
		return true
	case change.Finished:
		_, isHeld := s.held[id]
		delete(s.held, id)
		return isHeld
	case change.Planned, change.Refused:
		return true
	}
	return false
}

// passHeld passes on the held lines, in the order of the file.
func (s *sieve) passHeld() {
	if len(s.held) == 0 {
		return
	}
	for _, line := range slices.SortedFunc(maps.Values(s.held), func(a, b heldLine) int { return a.number - b.number }) {
		s.pass(line.number, line.text)
	}
	clear(s.held)
}

// A valueCheck judges lines by the value of one key.
type valueCheck struct {
	key   string
	picks func(value string) bool
	// answers are kept, since values repeat: the two records of a change have the same, for one.
	answers map[string]bool
}

func (c valueCheck) rulesOut(text []byte) bool {
	const maxAnswers = 1 << 14
	value := plainValue(text, c.key)
	if value == nil {
		return false
	}
	picked, known := c.answers[string(value)]
	if !known {
		if len(c.answers) == maxAnswers {
			clear(c.answers)
		}
		kept := string(value)
		picked = c.picks(kept)
		c.answers[kept] = picked
	}
	return !picked
}

// These lead up to the values. They lack the opening quote, since a search is slow if it starts
// with a common byte. None can occur within a JSON string, whose quotes are escaped.
const (
	timeKey   = `time":"`
	idKey     = `id":"`
	phaseKey  = `phase":"`
	userKey   = `user":"`
	actionKey = `action":"`
	nodesKey  = `nodes":"`
)

// plainValue returns the string that follows a key. It is nil if there is none, or if the
// string has an escape and so needs decoding.
func plainValue(text []byte, key string) []byte {
	before, rest, _ := bytes.Cut(text, []byte(key))
	value, _, isClosed := bytes.Cut(rest, []byte(`"`))
	if !isClosed || !bytes.HasSuffix(before, []byte(`,"`)) || bytes.IndexByte(value, '\\') >= 0 {
		return nil
	}
	return value
}
