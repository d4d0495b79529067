package dhcp

import (
	"encoding/json"
	"strings"
)

// Kea's files are JSON with three kinds of comment, includes at any place and
// trailing commas. No JSON library reads that, or says on which line an object is.

const tokenInclude = '<'

// A keaValue is an object ('{'), a list ('['), a string or a bare word.
type keaValue struct {
	token
	key     string // within an object
	members []keaValue
}

// get returns an object's member, or the zero value.
func (v keaValue) get(key string) keaValue {
	for _, member := range v.members {
		if member.key == key {
			return member
		}
	}
	return keaValue{}
}

func (s *scanner) skipKeaBlank() error {
	for s.skipBlank(); strings.HasPrefix(s.rest, "//") || strings.HasPrefix(s.rest, "/*"); s.skipBlank() {
		if s.rest[1] == '/' {
			s.skipLine()
		} else if n := strings.Index(s.rest[2:], "*/"); n >= 0 {
			s.take(n + len("/**/"))
		} else {
			return s.errorf("the comment that begins here is never closed")
		}
	}
	return nil
}

func (s *scanner) keaToken() (token, error) {
	const punctuation = "{}[],:"
	err := s.skipKeaBlank()
	t := token{position: s.position}
	switch {
	case err != nil, s.rest == "":
	case s.rest[0] == '"':
		t.kind = tokenString
		t.text, err = s.keaString()
	case s.rest[0] == '<':
		directive, _, closed := strings.Cut(s.rest, "?>")
		parts := strings.Split(directive, `"`)
		if !closed || len(parts) != 3 || strings.Join(strings.Fields(parts[0]+parts[2]), "") != "<?include" {
			return t, t.errorf(`an include is written as <?include "PATH"?>`)
		}
		s.take(len(directive) + len("?>"))
		t.kind = tokenInclude
		t.text = parts[1]
	case strings.IndexByte(punctuation, s.rest[0]) >= 0:
		t.kind = s.rest[0]
		t.text = s.take(1)
	default:
		t.kind = tokenWord
		t.text = s.word(punctuation + `#/"<`)
	}
	return t, err
}

func (s *scanner) keaString() (string, error) {
	at := s.position
	quoted, err := s.quoted()
	if err != nil {
		return "", err
	}
	if !strings.ContainsAny(quoted, "\\\n") {
		return quoted[1 : len(quoted)-1], nil
	}
	var text string
	if err := json.Unmarshal([]byte(quoted), &text); err != nil {
		return "", at.errorf("%w", err)
	}
	return text, nil
}

func keaIncludes(text string) (names []string) {
	for s := newScanner("", text); ; {
		t, err := s.keaToken()
		if err != nil || t.kind == tokenEnd {
			return names
		}
		if t.kind == tokenInclude {
			names = append(names, t.text)
		}
	}
}

// A keaReader reads values across includes.
type keaReader struct {
	*reader
	scanners []*scanner
	pending  []keaValue // the members of all open objects and lists
}

func (r *keaReader) push(name string, from position) error {
	file, err := r.enter(name, from)
	r.scanners = append(r.scanners, newScanner(name, file.Text))
	return err
}

func (r *keaReader) next() (token, error) {
	for {
		t, err := r.scanners[len(r.scanners)-1].keaToken()
		switch {
		case err != nil:
			return t, err
		case t.kind == tokenInclude:
			if err := r.push(resolve(r.root, t.text), t.position); err != nil {
				return t, err
			}
		case t.kind == tokenEnd && len(r.scanners) > 1:
			r.scanners = r.scanners[:len(r.scanners)-1]
			r.leave()
		default:
			return t, nil
		}
	}
}

func unexpected(t token, wanted string) error {
	if t.kind == tokenEnd {
		return t.errorf("expected %s, but the file ends", wanted)
	}
	return t.errorf("expected %s, but found %.40q", wanted, t.text)
}

func (r *keaReader) document() (root keaValue, err error) {
	if err := r.push(r.root, position{}); err != nil {
		return root, err
	}
	t, err := r.next()
	if err == nil {
		root, err = r.value(t, 0)
	}
	if err == nil {
		t, err = r.next()
	}
	if err == nil && t.kind != tokenEnd {
		err = unexpected(t, "the end of the file")
	}
	return root, err
}

func (r *keaReader) value(first token, depth int) (keaValue, error) {
	v := keaValue{token: first}
	closing := byte(']')
	start := len(r.pending)
	switch {
	case first.kind == tokenString, first.kind == tokenWord:
		return v, nil
	case depth > maxNesting:
		return v, first.errorf("values are nested more than %d deep", maxNesting)
	case first.kind == '{':
		closing = '}'
	case first.kind != '[':
		return v, unexpected(first, "a value")
	}
	for separated := true; ; {
		t, err := r.next()
		switch {
		case err != nil:
			return v, err
		case t.kind == closing:
			v.members = append(v.members, r.pending[start:]...)
			r.pending = r.pending[:start]
			return v, nil
		case t.kind == ',':
			separated = true
		case !separated:
			return v, unexpected(t, "a comma or "+string(closing))
		default:
			member, err := r.member(t, first.kind == '{', depth+1)
			if err != nil {
				return v, err
			}
			r.pending = append(r.pending, member)
			separated = false
		}
	}
}

func (r *keaReader) member(first token, keyed bool, depth int) (keaValue, error) {
	if !keyed {
		return r.value(first, depth)
	}
	if first.kind != tokenString {
		return keaValue{}, unexpected(first, "a name in quotes")
	}
	t, err := r.next()
	if err == nil && t.kind != ':' {
		err = unexpected(t, "a colon")
	}
	if err == nil {
		t, err = r.next()
	}
	if err != nil {
		return keaValue{}, err
	}
	v, err := r.value(t, depth)
	v.key = first.text
	return v, err
}
