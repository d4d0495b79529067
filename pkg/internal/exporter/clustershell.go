package exporter

import (
	"strconv"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// setSyntax matches what ClusterShell would read as syntax in the name of a group or a source.
var setSyntax = lazy.Regexp(`[\s,!&^@:*?\[\]]`)

// ClusterShell writes a YAML file for ClusterShell's groups.d, with a source for each of the site's.
func ClusterShell(site Site) (*File, error) {
	f := newFile()
	if site.DefaultSource != "" {
		f.linef("# For bare @group names, set in groups.conf:  default: %s", config.Quote(site.DefaultSource))
	}
	source := ""
	for _, group := range site.Groups {
		if setSyntax().MatchString(group.Source + group.Name) {
			f.notef("%q is left out, since ClusterShell cannot name it", group)
			continue
		}
		if group.Source != source {
			source = group.Source
			f.linef("%s:", config.Quote(source))
		}
		f.linef("  %s: %s", config.Quote(group.Name), strconv.Quote(group.Nodes.String()))
	}
	if source == "" {
		return nil, fault.Errorf(fault.Usage, "these nodes are in no group; add a source under groups.sources")
	}
	return f, nil
}
