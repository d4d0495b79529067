package cluster

import (
	"encoding/json"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// A Setting is one value of the configuration: a scalar, or a list of scalars.
type Setting struct {
	// Path is dotted, with [0] for an entry of a list.
	Path        string
	Description string
	// Values are what the layers give. The first applies and the others are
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
	// Source is the file. If Line is zero, Source is the variable or flag.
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
		for _, value := range leaf.Values {
			settings[i].Values = append(settings[i].Values, SettingValue{
				JSON:   value.JSON,
				Layer:  Layer(value.Layer),
				Source: value.Origin.File,
				Line:   value.Origin.Line,
			})
		}
	}
	return settings
}

// SettingPaths returns the paths that [Options.Set] can name, whether they have a value or not.
func (c *Cluster) SettingPaths() []string { return c.settings.Paths() }

// Kinds returns the kinds of document.
func Kinds() []string { return config.KindNames() }

// Schema returns the JSON Schema of a kind of document. For "" the schema accepts any kind.
// A schema knows keys and types; what documents say of one another is left to [Validate].
func Schema(kind string) (json.RawMessage, error) { return config.Schema(kind) }

// ParseDuration reads a duration as the configuration does: with a unit, which
// may also be d for days or w for weeks.
func ParseDuration(text string) (time.Duration, error) {
	duration, err := config.ParseDuration(text)
	return duration, fault.Wrap(fault.Usage, err)
}
