package cluster

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// A Setting is one value of the configuration: a single one, or a list of such.
type Setting struct {
	// Path is dotted, with [0] for an entry of a list.
	Path, Description string
	// Values are those that the layers give. The first applies and the others are
	// overridden. There is none if the key is not set.
	Values []SettingValue
}

// A Layer is a source of settings. From the weakest to the strongest: default, site,
// cluster, cluster overrides, workstation, workstation overrides, context overrides,
// environment and flag.
type Layer string

// A SettingValue is what one layer says.
type SettingValue struct {
	JSON  json.RawMessage
	Layer Layer
	// Source is the file, or with no Line the variable or flag.
	Source string
	Line   int
}

// Merged returns, as JSON, what all layers come to. Like [Cluster.Settings] it holds
// no secret, and hides the arguments of a password's command.
func (c *Cluster) Merged() json.RawMessage { return c.settings.JSON() }

// Settings returns every value that is set, defaults too.
func (c *Cluster) Settings() []Setting { return settingsOf(c.settings.Leaves()) }

// Explain returns the settings at or below a path.
func (c *Cluster) Explain(path string) ([]Setting, error) {
	leaves, err := c.settings.Explain(path)
	return settingsOf(leaves), err
}

func settingsOf(leaves []config.Leaf) []Setting {
	settings := make([]Setting, len(leaves))
	for i, leaf := range leaves {
		settings[i] = Setting{Path: leaf.Path, Description: leaf.Doc}
		for _, v := range leaf.Values {
			settings[i].Values = append(settings[i].Values, SettingValue{v.JSON, Layer(v.Layer), v.Origin.File, v.Origin.Line})
		}
	}
	return settings
}

// SettingPaths returns the paths that [Options.Set] can name, with a value or not.
func (c *Cluster) SettingPaths() []string { return c.settings.Paths() }

// TunnelNames returns the names under tunnels.
func (c *Cluster) TunnelNames() []string { return slices.Sorted(maps.Keys(c.settings.Tunnels)) }

// Kinds returns the kinds of document.
func Kinds() []string { return config.KindNames() }

// Schema returns the JSON Schema of a kind of document, or with none that of any.
// It knows keys and types; what documents say of one another is left to [Validate].
func Schema(kind string) (json.RawMessage, error) { return config.Schema(kind) }
