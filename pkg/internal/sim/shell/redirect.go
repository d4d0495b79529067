package shell

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// redirect applies redirections, and reports whether the command is to run.
func (sh *shell) redirect(list []*syntax.Redirect) bool {
	for _, redirect := range list {
		if err := sh.redirectOne(redirect); err != nil {
			sh.setStatus(sh.Fail(err))
			return false
		}
	}
	return !sh.stopped()
}

func (sh *shell) redirectOne(redirect *syntax.Redirect) error {
	opened, err := sh.openStream(redirect)
	if err != nil {
		return err
	}
	fd := 1
	switch {
	case redirect.N != nil:
		fd, err = descriptor(redirect.N.Value)
		if err != nil {
			return err
		}
	case redirect.Op == syntax.RdrAll || redirect.Op == syntax.AppAll:
		sh.streams[2] = opened
	case strings.HasPrefix(redirect.Op.String(), "<"):
		fd = 0
	}
	sh.streams[fd] = opened
	return nil
}

func descriptor(word string) (int, error) {
	fd, err := strconv.Atoi(word)
	if err != nil || fd < 0 || fd >= len(streams{}) {
		return 0, fmt.Errorf("%s: bad file descriptor", word)
	}
	return fd, nil
}

// openStream opens what the right side of a redirection names.
func (sh *shell) openStream(redirect *syntax.Redirect) (stream, error) {
	if redirect.Op == syntax.Hdoc || redirect.Op == syntax.DashHdoc {
		document, err := sh.hereDocument(redirect)
		return stream{reader: pipeFrom(sh.Context, strings.NewReader(document))}, err
	}
	word := sh.literal(redirect.Word)
	flag := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	switch redirect.Op {
	case syntax.WordHdoc:
		return stream{reader: pipeFrom(sh.Context, strings.NewReader(word+"\n"))}, nil
	case syntax.DplIn, syntax.DplOut:
		if word == "-" {
			return stream{}, nil
		}
		fd, err := descriptor(word)
		if err == nil && sh.streams[fd] == (stream{}) {
			err = fmt.Errorf("%d: bad file descriptor", fd)
		}
		return sh.streams[fd], err
	case syntax.RdrIn:
		flag = os.O_RDONLY
	case syntax.RdrInOut:
		flag = os.O_RDWR | os.O_CREATE
	case syntax.AppOut, syntax.AppAll:
		flag = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	}
	for fd, name := range []string{"/dev/stdin", "/dev/stdout", "/dev/stderr"} {
		if word == name {
			return sh.streams[fd], nil
		}
	}
	file, err := sh.Files.OpenFile(word, flag, 0o666)
	return stream{reader: file, writer: file}, err
}

var leadingTabs = regexp.MustCompile(`(?m)^\t+`)

func (sh *shell) hereDocument(redirect *syntax.Redirect) (document string, err error) {
	delimiter := redirect.Word.Lit()
	switch {
	case redirect.Hdoc == nil:
	case delimiter == "" || strings.Contains(delimiter, `\`): // A quoted delimiter turns expansion off.
		document = redirect.Hdoc.Lit()
	default:
		document, err = expand.Document(sh.expansion(), redirect.Hdoc)
	}
	if redirect.Op == syntax.DashHdoc {
		document = leadingTabs.ReplaceAllString(document, "")
	}
	return document, err
}
