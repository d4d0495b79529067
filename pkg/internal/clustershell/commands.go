package clustershell

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// commandOptions are the options of a source's section that hold a command.
var commandOptions = []string{"map", "mapall", "all", "list", "reverse"}

// commandSource is a section of groups.conf, whose commands print the groups.
type commandSource struct {
	name     string
	file     string            // that has the section
	dir      string            // where the commands run, and their $CFGDIR
	commands map[string]string // by option
	shell    Shell
	answers  sync.Map // func() (string, error) by script

	mapOnce sync.Once
	mapped  map[string]string // what mapall printed
	mapErr  error

	// flatFile returns the file that the commands of the source local usually read,
	// or nil. It serves completion and messages, never the choice of nodes.
	flatFile func() *table
}

// isPlainName reports whether a name can be put into a script as it is. A slash is
// refused too, since the usual commands put the name into a script of sed.
func isPlainName(name string) bool {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.+:=%@", r)
	}
	return !strings.HasPrefix(name, "-") && !strings.ContainsFunc(name, special)
}

// run returns the output of one of the commands. The variable, if not empty, is
// GROUP or NODE.
func (s *commandSource) run(ctx context.Context, option, variable, value string) (string, error) {
	if !isPlainName(value) {
		return "", fault.Errorf(fault.Usage, "%q is not given to the %s command in %s, which might take it for "+
			"an option or for shell syntax; a name may hold letters, digits and _-.+:=%%@", value, option, s.file)
	}
	values := map[string]string{"CFGDIR": s.dir, "SOURCE": s.name, variable: value}
	script := transport.Quote("cd", "--", s.dir) + " || exit\n" + substitute(s.commands[option], values)
	answer, _ := s.answers.LoadOrStore(script, sync.OnceValues(func() (string, error) {
		output, err := s.shell(ctx, fmt.Sprintf("the %s command of [%s] in %s", option, s.name, s.file), script)
		return plainSpaces(string(output)), err
	}))
	return answer.(func() (string, error))()
}

// mapAll returns the groups that the mapall command prints, or none without one.
func (s *commandSource) mapAll(ctx context.Context) (map[string]string, error) {
	if s.commands["mapall"] == "" {
		return nil, nil
	}
	s.mapOnce.Do(func() {
		var output string
		output, s.mapErr = s.run(ctx, "mapall", "", "")
		if s.mapErr == nil {
			s.mapped, s.mapErr = parseFlat("the output of mapall in "+s.file, output)
		}
	})
	return s.mapped, s.mapErr
}

func (s *commandSource) lookUp(ctx context.Context, group string) (string, bool, error) {
	groups, err := s.mapAll(ctx)
	expr, found := groups[group]
	if found || err != nil || s.commands["map"] == "" {
		return expr, found, err
	}
	expr, err = s.run(ctx, "map", "GROUP", group)
	return expr, expr != "", err
}

func (s *commandSource) list(ctx context.Context) ([]string, error) {
	if s.commands["mapall"] != "" {
		groups, err := s.mapAll(ctx)
		return slices.Sorted(maps.Keys(groups)), err
	}
	if s.commands["list"] == "" {
		return nil, nil
	}
	output, err := s.run(ctx, "list", "", "")
	return slices.Compact(slices.Sorted(strings.FieldsSeq(output))), err
}

// all is the output of the all command, or else the union of the listed groups.
func (s *commandSource) all(ctx context.Context) (string, error) {
	if s.commands["all"] != "" {
		return s.run(ctx, "all", "", "")
	}
	if s.commands["list"] == "" && s.commands["mapall"] == "" {
		return "", fault.Errorf(fault.Usage, "[%s] in %s cannot name all its nodes; give it an all or a list command", s.name, s.file)
	}
	names, err := s.list(ctx)
	if err != nil {
		return "", err
	}
	listed := newTable(s.name)
	for _, name := range names {
		listed.groups[name], _, err = s.lookUp(ctx, name)
		if err != nil {
			return "", err
		}
	}
	if all, ok := listed.groups["all"]; ok { // here it is a group like any other
		delete(listed.groups, "all")
		others, err := listed.all(ctx)
		return all + "\n" + others, err
	}
	return listed.all(ctx)
}

func (s *commandSource) reverse(ctx context.Context, node string) (string, error) {
	return s.run(ctx, "reverse", "NODE", node)
}

func (s *commandSource) written() *table { return s.flatFile() }

func (s *commandSource) fileOf(group string) string {
	if flat := s.flatFile(); flat != nil && flat.files[group] != "" {
		return flat.files[group]
	}
	return s.file
}
