package exporter

import "github.com/clusterctl/clusterctl/pkg/fault"

// groupNaming holds the rules for the names of groups in a format that has no sources.
type groupNaming struct {
	// spell returns the nearest name that the format allows.
	spell func(name string) string
	// isTaken reports whether the format has another use for a name.
	isTaken func(name string) bool
}

// nameGroups returns a name for each group. A group of the default source keeps its bare
// name if it can, and any other becomes SOURCE_GROUP. Two groups with one name are an
// error, since a command meant for one would reach the nodes of both.
func (f *File) nameGroups(groups []Group, defaultSource string, naming groupNaming) ([]string, error) {
	names := make([]string, len(groups))
	owners := map[string]Group{}
	for i, group := range groups {
		qualified := group.Source + "_" + group.Name
		usual := qualified
		if group.Source == defaultSource {
			usual = group.Name
		}
		name := naming.spell(usual)
		if naming.isTaken(name) {
			name = naming.spell(qualified)
		}
		if naming.isTaken(name) {
			return nil, fault.Errorf(fault.Usage, "%v would be called %s, which is not free there; rename it or its source", group, name)
		}
		if name != usual {
			f.notef("%v is called %s, since %q is not a free and valid name there", group, name, usual)
		}
		if other, taken := owners[name]; taken {
			return nil, fault.Errorf(fault.Usage, "%v and %v would both be called %s; rename one of them", other, group, name)
		}
		owners[name] = group
		names[i] = name
	}
	return names, nil
}
