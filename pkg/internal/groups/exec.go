package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// execSource asks programs on a role.
type execSource struct {
	options  *Options
	commands config.GroupCommands
	ttl      time.Duration
}

// run returns the output of a program. The value replaces the placeholder wherever that
// is a whole argument.
func (s execSource) run(ctx context.Context, argv []string, placeholder, value string) (string, error) {
	if strings.HasPrefix(value, "-") {
		return "", fault.Errorf(fault.Usage, "%q would be taken for an option of %s", value, argv[0])
	}
	argv = slices.Clone(argv)
	for i := range argv {
		if placeholder != "" && argv[i] == placeholder {
			argv[i] = value
		}
	}
	answer, err := s.options.Run(ctx, s.commands.Role, argv, s.ttl)
	return strings.TrimSpace(string(answer)), err
}

// Resolve runs the map command. If that prints nothing or exits with a failure, the
// list command decides whether the group exists. Otherwise a misspelt name in
// @all!@queue:NAME would be an empty group, and leave nothing out.
func (s execSource) Resolve(ctx context.Context, group string) (string, error) {
	expr, mapErr := s.run(ctx, s.commands.Map, "$GROUP", group)
	if mapErr == nil && expr != "" {
		return expr, nil
	}
	canList := s.commands.List != nil
	_, exited := errors.AsType[*transport.ExitError](mapErr)
	if mapErr != nil && (!exited || !canList) {
		return "", mapErr
	}
	if !canList {
		return "", nodeset.ErrUnknownGroup
	}

	names, listErr := s.List(ctx)
	switch {
	case listErr == nil && !slices.Contains(names, group):
		return "", nodeset.ErrUnknownGroup
	case mapErr != nil:
		return "", mapErr
	}
	return "", listErr // if nil, the group exists and is empty
}

// All runs the all command. Without one it returns the union of the listed groups.
func (s execSource) All(ctx context.Context) (string, error) {
	if s.commands.All != nil {
		return s.run(ctx, s.commands.All, "", "")
	}
	names, err := s.List(ctx)
	var sets []nodeset.Set
	for _, name := range names {
		expr, err := s.run(ctx, s.commands.Map, "$GROUP", name)
		if err != nil {
			return "", err
		}
		nodes, err := nodeset.Parse(nodeset.WithCommas(expr))
		if err != nil {
			return "", fmt.Errorf("in the group %s: %w", name, err)
		}
		sets = append(sets, nodes)
	}
	return nodeset.Set{}.Union(sets...).String(), err
}

func (s execSource) List(ctx context.Context) ([]string, error) {
	if s.commands.List == nil {
		return nil, fault.Errorf(fault.Usage, "this source cannot name its groups; give its exec a list command")
	}
	answer, err := s.run(ctx, s.commands.List, "", "")
	return slices.Compact(slices.Sorted(strings.FieldsSeq(answer))), err
}
