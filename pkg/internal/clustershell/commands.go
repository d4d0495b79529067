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

// A commandSource is a section of groups.conf, whose commands print the groups.
type commandSource struct {
	name     string
	file     string            // the file that has the section
	dir      string            // where the commands run, and their $CFGDIR
	commands map[string]string // by option
	shell    Shell
	// uncached is set by cache_time: 0. ClusterShell then prefers map and list to mapall.
	uncached bool

	// answers holds a func() (string, error) for each script, which runs it once.
	answers sync.Map

	mapOnce sync.Once
	mapped  map[string]string // the groups that mapall printed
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

// run returns the output of the command under an option. The variable is GROUP or
// NODE, or empty for a command that takes no value. Each script runs only once.
func (s *commandSource) run(ctx context.Context, option, variable, value string) (string, error) {
	if !isPlainName(value) {
		return "", fault.Errorf(fault.Usage, "%q is not given to the %s command in %s, which might take it for "+
			"an option or for shell syntax; a name may hold letters, digits and _-.+:=%%@", value, option, s.file)
	}
	values := map[string]string{"CFGDIR": s.dir, "SOURCE": s.name, variable: value}
	changeDir := transport.Quote("cd", "--", s.dir) + " || exit\n"
	script := changeDir + substitute(s.commands[option], values)

	runOnce := sync.OnceValues(func() (string, error) {
		name := fmt.Sprintf("the %s command of [%s] in %s", option, s.name, s.file)
		output, err := s.shell(ctx, name, script)
		return plainSpaces(string(output)), err
	})
	stored, _ := s.answers.LoadOrStore(script, runOnce)
	answer := stored.(func() (string, error))
	return answer()
}

// mapAll returns the groups that the mapall command prints.
func (s *commandSource) mapAll(ctx context.Context) (map[string]string, error) {
	s.mapOnce.Do(func() {
		var output string
		output, s.mapErr = s.run(ctx, "mapall", "", "")
		if s.mapErr == nil {
			s.mapped, s.mapErr = parseMapAll(s.file, output)
		}
	})
	return s.mapped, s.mapErr
}

// usesMapAll reports whether mapall is asked in the place of the map or list command.
func (s *commandSource) usesMapAll(insteadOf string) bool {
	if s.uncached && s.commands[insteadOf] != "" {
		return false
	}
	return s.commands["mapall"] != ""
}

// parseMapAll reads the lines of GROUP: NODES that a mapall command printed. A group
// on several lines has the nodes of all. Unlike in a flat file, # may be part of a
// name, as in Slurm's state idle#. Any other line, such as a warning of the command,
// fails the whole answer.
func parseMapAll(file, output string) (map[string]string, error) {
	lines := map[string][]string{}
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		group, expr, found := strings.Cut(line, ":")
		if !found || len(strings.Fields(group)) != 1 {
			return nil, fault.Errorf(fault.Usage, "the mapall command in %s printed %q, which is not GROUP: NODES",
				file, fault.Excerpt(line, 100))
		}
		group = strings.TrimSpace(group)
		lines[group] = append(lines[group], expr)
	}
	groups := map[string]string{}
	for group, exprs := range lines {
		groups[group] = plainSpaces(strings.Join(exprs, "\n"))
	}
	return groups, nil
}

func (s *commandSource) lookUp(ctx context.Context, group string) (string, bool, error) {
	if s.usesMapAll("map") {
		groups, err := s.mapAll(ctx)
		if err != nil {
			return "", false, err
		}
		if expr, found := groups[group]; found {
			return expr, true, nil
		}
	}
	if s.commands["map"] == "" {
		return "", false, nil
	}
	expr, err := s.run(ctx, "map", "GROUP", group)
	return expr, expr != "", err
}

func (s *commandSource) list(ctx context.Context) ([]string, error) {
	if s.usesMapAll("list") {
		groups, err := s.mapAll(ctx)
		return slices.Sorted(maps.Keys(groups)), err
	}
	if s.commands["list"] == "" {
		return nil, nil
	}
	output, err := s.run(ctx, "list", "", "")
	return slices.Compact(slices.Sorted(strings.FieldsSeq(output))), err
}

// all returns the output of the all command, or else the union of the listed groups.
func (s *commandSource) all(ctx context.Context) (string, error) {
	if s.commands["all"] != "" {
		return s.run(ctx, "all", "", "")
	}
	if s.commands["list"] == "" && s.commands["mapall"] == "" {
		return "", fault.Errorf(fault.Usage,
			"[%s] in %s cannot name all its nodes; give it an all or a list command", s.name, s.file)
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
	// A table takes a group named all for the whole answer. Here it is a group like any other.
	if all, ok := listed.groups["all"]; ok {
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
