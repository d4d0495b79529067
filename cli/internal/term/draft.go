package term

import (
	"bytes"
	"slices"

	"github.com/rivo/uniseg"
)

// A draft is the line that is being typed.
type draft struct {
	text   []byte
	cursor int // an index into text
	// versions are the lines of the history and then the new line, with their edits.
	versions []string
	// version is the index of the line that text is an edit of.
	version int
}

// press applies a key. Keys that it does not know are ignored, unless they are text.
func (d *draft) press(key string) {
	switch key {
	case keyStart:
		d.cursor = 0
	case keyEnd:
		d.cursor = len(d.text)
	case keyLeft:
		d.cursor = d.left()
	case keyRight:
		d.cursor = d.right()
	case keyWordLeft:
		d.cursor = d.wordLeft()
	case keyWordRight:
		d.cursor = d.wordRight()
	case keyBackspace:
		d.cut(d.left(), d.cursor)
	case keyDelete, keyCtrlD:
		d.cut(d.cursor, d.right())
	case keyCutWord:
		d.cut(d.wordLeft(), d.cursor)
	case keyCutStart:
		d.cut(0, d.cursor)
	case keyCutEnd:
		d.cut(d.cursor, len(d.text))
	case keyUp:
		d.recall(max(d.version-1, 0))
	case keyDown:
		d.recall(min(d.version+1, len(d.versions)-1))
	default:
		if key[0] >= ' ' {
			d.text = slices.Insert(d.text, d.cursor, key[0])
			d.cursor++
		}
	}
}

// left returns the position one character to the left of the cursor. A character is
// what a person sees as one, which may be several code points.
func (d *draft) left() int {
	var last []byte
	rest := d.text[:d.cursor]
	state := -1 // uniseg's state at the start of a text
	for len(rest) > 0 {
		last, rest, _, state = uniseg.FirstGraphemeCluster(rest, state)
	}
	return d.cursor - len(last)
}

// right returns the position one character to the right of the cursor.
func (d *draft) right() int {
	next, _, _, _ := uniseg.FirstGraphemeCluster(d.text[d.cursor:], -1)
	return d.cursor + len(next)
}

// wordLeft returns the start of the word before the cursor.
func (d *draft) wordLeft() int {
	before := bytes.TrimRight(d.text[:d.cursor], " ")
	return bytes.LastIndexByte(before, ' ') + 1
}

// wordRight returns the start of the next word, or the end of the line.
func (d *draft) wordRight() int {
	_, rest, _ := bytes.Cut(d.text[d.cursor:], []byte(" "))
	rest = bytes.TrimLeft(rest, " ")
	return len(d.text) - len(rest)
}

func (d *draft) cut(from, to int) {
	d.text = slices.Delete(d.text, from, to)
	d.cursor = from
}

// recall keeps the edits to the current line, and turns to another line of the history.
func (d *draft) recall(version int) {
	d.versions[d.version] = string(d.text)
	d.version = version
	d.text = []byte(d.versions[version])
	d.cursor = len(d.versions[version])
}
