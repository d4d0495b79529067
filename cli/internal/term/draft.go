package term

import (
	"bytes"
	"slices"

	"github.com/rivo/uniseg"
)

// A draft is the line that is being typed.
type draft struct {
	text   []byte
	cursor int
	// versions are the history, and then the new line.
	versions []string
	version  int
}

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
		_, rest, _ := bytes.Cut(d.text[d.cursor:], []byte(" "))
		d.cursor = len(d.text) - len(bytes.TrimLeft(rest, " "))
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
			d.cursor = d.cursor + 1
		}
	}
}

// left and right step over what a person sees as one character.
func (d *draft) left() int {
	var last []byte
	for rest, state := d.text[:d.cursor], -1; len(rest) > 0; {
		last, rest, _, state = uniseg.FirstGraphemeCluster(rest, state)
	}
	return d.cursor - len(last)
}

func (d *draft) right() int {
	next, _, _, _ := uniseg.FirstGraphemeCluster(d.text[d.cursor:], -1)
	return d.cursor + len(next)
}

func (d *draft) wordLeft() int {
	return bytes.LastIndexByte(bytes.TrimRight(d.text[:d.cursor], " "), ' ') + 1
}

func (d *draft) cut(from, to int) {
	d.text = slices.Delete(d.text, from, to)
	d.cursor = from
}

func (d *draft) recall(version int) {
	d.versions[d.version] = string(d.text)
	d.version = version
	d.text = []byte(d.versions[version])
	d.cursor = len(d.versions[version])
}
