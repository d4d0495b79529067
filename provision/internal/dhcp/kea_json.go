package dhcp

import (
	"encoding/json"
	"strings"
)

// Kea's files are JSON with three kinds of comment, includes at any place and
// trailing commas. No JSON library reads that, or says on which line an object is.

// tokenInclude is the kind of an include directive. Its text is the path.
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

// skipKeaBlank moves past white space and all three kinds of comment.
func (s *scanner) skipKeaBlank() error {
	for {
		s.skipBlank()
		switch {
		case strings.HasPrefix(s.rest, "//"):
			s.skipLine()
		case strings.HasPrefix(s.rest, "/*"):
			length := strings.Index(s.rest[len("/*"):], "*/")
			if length < 0 {
				return s.errorf("the comment that begins here is never closed")
			}
			s.take(length + len("/**/"))
		default:
			return nil
		}
	}
}

// keaToken takes the next token of a file of Kea.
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
		t.kind = tokenInclude
		t.text, err = s.keaInclude()
	case strings.IndexByte(punctuation, s.rest[0]) >= 0:
		t.kind = s.rest[0]
		t.text = s.take(1)
	default:
		t.kind = tokenWord
		t.text = s.word(punctuation + `#/"<`)
	}
	return t, err
}

// keaInclude takes <?include "PATH"?>, and returns the path.
func (s *scanner) keaInclude() (string, error) {
	directive, _, closed := strings.Cut(s.rest, "?>")
	parts := strings.Split(directive, `"`)
	if !closed || len(parts) != 3 || withoutSpace(parts[0]+parts[2]) != "<?include" {
		return "", s.errorf(`an include is written as <?include "PATH"?>`)
	}
	s.take(len(directive) + len("?>"))
	return parts[1], nil
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

// keaString takes a string of JSON, and returns its value.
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

// keaIncludes returns the files that a file includes. An error ends the search, and is left to the parser.
func keaIncludes(text string) []string {
	var names []string
	s := newScanner("", text)
	for {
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
	scanners []*scanner // one for each open file
	pending  []keaValue // the members of all open objects and lists
}

// push goes on reading in an included file.
func (r *keaReader) push(name string, from position) error {
	file, err := r.enter(name, from)
	r.scanners = append(r.scanners, newScanner(name, file.Text))
	return err
}

// next returns the next token. It enters included files, and leaves them at their end.
func (r *keaReader) next() (token, error) {
	for {
		t, err := r.scanners[len(r.scanners)-1].keaToken()
		switch {
		case err != nil:
			return t, err
		case t.kind == tokenInclude:
			if err := r.push(includePath(r.root, t.text), t.position); err != nil {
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

// document reads the one value that the main file holds.
func (r *keaReader) document() (keaValue, error) {
	if err := r.push(r.root, position{}); err != nil {
		return keaValue{}, err
	}
	root, err := r.nextValue(0)
	if err != nil {
		return keaValue{}, err
	}
	end, err := r.next()
	if err != nil {
		return keaValue{}, err
	}
	if end.kind != tokenEnd {
		return keaValue{}, unexpected(end, "the end of the file")
	}
	return root, nil
}

func (r *keaReader) nextValue(depth int) (keaValue, error) {
	first, err := r.next()
	if err != nil {
		return keaValue{}, err
	}
	return r.value(first, depth)
}

// value reads the value that begins with the token first.
func (r *keaReader) value(first token, depth int) (keaValue, error) {
	switch {
	case first.kind == tokenString, first.kind == tokenWord:
		return keaValue{token: first}, nil
	case depth > maxNesting:
		return keaValue{}, first.errorf("values are nested more than %d deep", maxNesting)
	case first.kind == '{':
		return r.members(first, '}', depth+1)
	case first.kind == '[':
		return r.members(first, ']', depth+1)
	}
	return keaValue{}, unexpected(first, "a value")
}

// members reads the rest of an object or a list, up to its closing bracket.
func (r *keaReader) members(opening token, closing byte, depth int) (keaValue, error) {
	start := len(r.pending)
	needsComma := false
	for {
		t, err := r.next()
		switch {
		case err != nil:
			return keaValue{}, err
		case t.kind == closing:
			v := keaValue{token: opening}
			v.members = append(v.members, r.pending[start:]...)
			r.pending = r.pending[:start]
			return v, nil
		case t.kind == ',':
			needsComma = false
			continue
		case needsComma:
			return keaValue{}, unexpected(t, "a comma or "+string(closing))
		}

		var member keaValue
		if opening.kind == '{' {
			member, err = r.namedValue(t, depth)
		} else {
			member, err = r.value(t, depth)
		}
		if err != nil {
			return keaValue{}, err
		}
		r.pending = append(r.pending, member)
		needsComma = true
	}
}

// namedValue reads the member of an object that begins with the token name.
func (r *keaReader) namedValue(name token, depth int) (keaValue, error) {
	if name.kind != tokenString {
		return keaValue{}, unexpected(name, "a name in quotes")
	}
	colon, err := r.next()
	if err != nil {
		return keaValue{}, err
	}
	if colon.kind != ':' {
		return keaValue{}, unexpected(colon, "a colon")
	}
	v, err := r.nextValue(depth)
	v.key = name.text
	return v, err
}
