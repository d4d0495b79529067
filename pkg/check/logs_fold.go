package check

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// A LogGroup is the entries that say the same.
type LogGroup struct {
	Nodes nodeset.Set
	// Count is the number of entries, of all nodes together.
	Count int
	// First and Last are the times of the oldest and the newest entry.
	First, Last time.Time
	Program     string
	// Message has a * wherever the entries differ.
	Message string
}

// FoldLogs gathers the entries that differ only in what varies between nodes and moments: numbers,
// addresses, process ids, times and the node's own name. A version, or the code of an error, a status or a
// signal, is no such number. All entries of one Xid share a group, unless their severities or recoveries differ.
//
// The entries must be in the order of [MergeLogs]. The group with the newest entry comes last.
func FoldLogs(entries []LogEntry) []LogGroup {
	type key struct{ program, shape string }
	type fold struct {
		LogGroup
		nodes map[string]bool
		words []logWord
	}
	var folds []*fold
	byKey := map[key]*fold{}
	for _, entry := range entries {
		words := splitLogWords(entry.Message, entry.Node)
		k := key{program: entry.Program, shape: shapeOfMessage(entry.Message, words)}
		f := byKey[k]
		if f == nil {
			f = &fold{LogGroup: LogGroup{First: entry.Time, Program: entry.Program}, nodes: map[string]bool{}, words: words}
			byKey[k] = f
			folds = append(folds, f)
		}
		f.Count++
		f.Last = entry.Time
		f.nodes[entry.Node] = true
		f.words = commonLogWords(f.words, words)
	}

	groups := make([]LogGroup, len(folds))
	for i, f := range folds {
		var message strings.Builder
		for _, word := range f.words {
			message.WriteString(word.text)
		}
		groups[i] = f.LogGroup
		groups[i].Nodes = nodeset.OfValid(slices.Collect(maps.Keys(f.nodes))...)
		groups[i].Message = message.String()
	}
	slices.SortStableFunc(groups, func(a, b LogGroup) int { return a.Last.Compare(b.Last) })
	return groups
}

// A logWord is a word of a message, or what stands between two words.
type logWord struct {
	text string
	// shape is the text with a * for each part that varies.
	shape string
}

var anyLogWord = logWord{text: "*", shape: "*"}

// codeWords are followed by a number that says what has happened.
var codeWords = []string{"code", "err", "errno", "error", "exit_code", "rc", "ret", "signal", "status"}

// calendarWords are the parts of a date that have no digit.
var calendarWords = strings.Fields("Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")

// splitLogWords cuts a message into words and the gaps between them. An address or a time is one word.
func splitLogWords(message, node string) []logWord {
	var words []logWord
	var previous string // the word before, in lower case
	for message != "" {
		length := logWordLength(message)
		text := message[:length]
		message = message[length:]
		if !isLogWordByte(text[0]) {
			// Columns of numbers are padded to their width.
			words = append(words, logWord{text: text, shape: squeezeSpaces(text)})
			continue
		}
		word := logWord{text: text, shape: text}
		isCode := previous == "version" || (len(text) <= 4 && slices.Contains(codeWords, previous))
		switch {
		case text == node || slices.Contains(calendarWords, text):
			word.shape = "*"
		case !isCode:
			word.shape = shapeOfWord(text)
		}
		words = append(words, word)
		previous = strings.ToLower(text)
	}
	return words
}

func squeezeSpaces(text string) string {
	for strings.Contains(text, "  ") {
		text = strings.ReplaceAll(text, "  ", " ")
	}
	return text
}

// logWordLength returns the length of the word or the gap that a text starts with.
func logWordLength(text string) int {
	inWord := isLogWordByte(text[0])
	for i := 1; i < len(text); i++ {
		joinsParts := inWord && isLogJoint(text[i]) && i+1 < len(text) && isLogWordByte(text[i+1])
		endsKey := text[i-1] == '=' // what follows belongs to the value
		if endsKey || (isLogWordByte(text[i]) != inWord && !joinsParts) {
			return i
		}
	}
	return len(text)
}

func isLogWordByte(b byte) bool {
	return b == '_' || b >= 0x80 || ('0' <= b && b <= '9') || ('a' <= b && b <= 'z') || ('A' <= b && b <= 'Z')
}

func isLogJoint(b byte) bool { return b == '.' || b == ':' || b == '-' }

// shapeOfWord turns PCI:0000:9b:00 into PCI:*, and mlx5_0 into mlx*_*.
func shapeOfWord(word string) string {
	const digits = "0123456789"
	isHex := func(text string) bool {
		return strings.Trim(strings.TrimPrefix(text, "0x"), digits+"abcdefABCDEF") == ""
	}
	const shortestAddress = 8 // no English word of this length has only the letters a to f
	if !strings.ContainsAny(word, digits) && (len(word) < shortestAddress || !isHex(word)) {
		return word
	}
	var shape []byte
	addStar := func() {
		last := len(shape) - 1
		switch {
		case last >= 0 && shape[last] == '*':
		case last >= 1 && shape[last-1] == '*' && isLogJoint(shape[last]):
			shape = shape[:last]
		default:
			shape = append(shape, '*')
		}
	}
	for word != "" {
		end := strings.IndexAny(word, ".:-")
		if end < 0 {
			end = len(word)
		}
		if isHex(word[:end]) {
			addStar()
			word = word[end:]
			end = 0
		}
		end = min(end+1, len(word)) // with the joint
		for _, b := range []byte(word[:end]) {
			if '0' <= b && b <= '9' {
				addStar()
			} else {
				shape = append(shape, b)
			}
		}
		word = word[end:]
	}
	return string(shape)
}

var (
	// xidInLog finds the code of an Xid or an SXid.
	xidInLog = lazy.Regexp(`\b(S?Xid) \([^)]*\): (\d+)`)
	// xidOutcome finds what tells two entries of one Xid apart: the severity, or the recovery that is needed.
	xidOutcome = lazy.Regexp(`\b(?:Fatal|Non-?fatal)\b| to 0x[0-9a-f]+ \(`)
)

// shapeOfMessage returns a text that is equal for the messages of one group.
func shapeOfMessage(message string, words []logWord) string {
	var shape strings.Builder
	if strings.Contains(message, "Xid") {
		if match := xidInLog().FindStringSubmatch(message); match != nil {
			shape.WriteString("\n" + match[1] + match[2] + xidOutcome().FindString(message))
			if match[1] == "Xid" { // an SXid has several lines, which say different things
				return shape.String()
			}
		}
	}
	for _, word := range words {
		shape.WriteString(word.shape)
	}
	return shape.String()
}

// commonLogWords returns what two messages of one group have in common. It may change the first.
func commonLogWords(have, other []logWord) []logWord {
	isAlike := func(a, b logWord) bool { return a.shape == b.shape }
	if !slices.EqualFunc(have, other, isAlike) {
		return alignLogWords(have, other)
	}
	for i, word := range have {
		if word.text != other[i].text {
			have[i].text = word.shape
		}
	}
	return have
}

// alignLogWords is commonLogWords for the messages of one Xid, which may have different words, such as
// the name of a process. It compares the clauses between the commas, since drivers add or leave out some.
func alignLogWords(have, other []logWord) []logWord {
	ours := splitLogClauses(have)
	theirs := splitLogClauses(other)
	if len(ours) != len(theirs) {
		// The first clause has the code, and the last says what has happened.
		ours = [][]logWord{ours[0], ours[len(ours)-1]}
		theirs = [][]logWord{theirs[0], theirs[len(theirs)-1]}
	}
	var common []logWord
	for i := range ours {
		if i > 0 {
			common = append(common, logWord{text: ", ", shape: ", "})
		}
		common = append(common, commonLogEnds(ours[i], theirs[i])...)
	}
	return common
}

// splitLogClauses cuts a message at its commas. There is at least one clause.
func splitLogClauses(words []logWord) [][]logWord {
	clauses := [][]logWord{nil}
	for _, word := range words {
		last := len(clauses) - 1
		before, after, hasComma := strings.Cut(word.text, ", ")
		if !hasComma {
			clauses[last] = append(clauses[last], word)
			continue
		}
		if before != "" {
			clauses[last] = append(clauses[last], logWord{text: before, shape: before})
		}
		clauses = append(clauses, nil)
		if after != "" {
			clauses[last+1] = append(clauses[last+1], logWord{text: after, shape: after})
		}
	}
	return clauses
}

// commonLogEnds keeps the words with which two clauses start and end, and has a * for the rest.
func commonLogEnds(a, b []logWord) []logWord {
	merged := func(x, y logWord) logWord {
		if x.text != y.text {
			x.text = x.shape
		}
		return x
	}
	var head, tail []logWord
	for len(a) > 0 && len(b) > 0 && a[0].shape == b[0].shape {
		head = append(head, merged(a[0], b[0]))
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 && len(b) == 0 {
		return head
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1].shape == b[len(b)-1].shape {
		tail = append(tail, merged(a[len(a)-1], b[len(b)-1]))
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	slices.Reverse(tail)
	if last := len(head) - 1; last >= 0 && head[last].text == "*" {
		head = head[:last]
	}
	if len(tail) > 0 && tail[0].text == "*" {
		tail = tail[1:]
	}
	return slices.Concat(head, []logWord{anyLogWord}, tail)
}
