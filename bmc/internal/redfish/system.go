package redfish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An Override is the Boot property of a system, to read and to write.
type Override struct {
	Enabled string `json:"BootSourceOverrideEnabled,omitempty"`
	Target  string `json:"BootSourceOverrideTarget,omitempty"`
	Mode    string `json:"BootSourceOverrideMode,omitempty"`

	AllowedEnabled []string `json:"BootSourceOverrideEnabled@Redfish.AllowableValues,omitempty"`
	AllowedTargets []string `json:"BootSourceOverrideTarget@Redfish.AllowableValues,omitempty"`
}

// A Light is the locator light, in its old and its new form.
type Light struct {
	IndicatorLED            string `json:",omitempty"`
	LocationIndicatorActive *bool  `json:",omitempty"`
}

// HasLight reports whether the resource has a light in either form.
func (l Light) HasLight() bool { return l != Light{} }

// A resetAction is the action that resets a system or a manager.
type resetAction struct {
	Target string
	Types  []string `json:"ResetType@Redfish.AllowableValues"`
	Info   string   `json:"@Redfish.ActionInfo"`
}

// A System is a computer, or the settings that wait for a computer's next start.
type System struct {
	Version
	Light
	systemHardware
	Manufacturer     string
	Model            string
	SerialNumber     string
	BiosVersion      string
	PowerState       string
	Status           Condition
	ProcessorSummary Part
	MemorySummary    Part
	Boot             Override
	Bios             Link
	LogServices      Link
	Processors       Link
	Memory           Link
	Storage          Link
	Links            struct {
		Chassis   []Link
		ManagedBy []Link
	}
	Settings struct {
		SettingsObject Link
	} `json:"@Redfish.Settings"`
	Actions struct {
		Reset resetAction `json:"#ComputerSystem.Reset"`
	}
	Oem vendorRollups
}

// System reads the system at a path. After an error the system is empty, but not nil.
func (c *Conn) System(ctx context.Context, link string) (*System, error) {
	s := new(System)
	return s, c.readVersion(ctx, link, s, &s.Version)
}

// Discover finds the BMC's only system, or the only one that can be reset.
func (c *Conn) Discover(ctx context.Context) (*System, error) {
	links, err := c.links(ctx, Root+"/Systems")
	if Absent(err) {
		return nil, fault.Mark(err, ErrNoService)
	}
	if err != nil {
		return nil, err
	}
	var found *System
	var ids []string
	for _, link := range links {
		s, err := c.System(ctx, link.Path)
		if err != nil {
			return nil, err
		}
		if s.Actions.Reset.Target != "" || len(links) == 1 {
			found = s
			ids = append(ids, link.Base())
		}
	}
	switch len(ids) {
	case 0:
		return nil, fmt.Errorf("%s lists no system that can be reset", c.config.Address)
	case 1:
		return found, nil
	default:
		return nil, fault.Errorf(fault.Usage,
			"%s manages several systems: %s; name this node's in its redfishSystem attribute, or in systemPath",
			c.config.Address, strings.Join(ids, ", "))
	}
}

// ResetTypes returns the reset types that the system says it accepts, or nil if it does not say.
func (c *Conn) ResetTypes(ctx context.Context, s *System) ([]string, error) {
	return c.typesOf(ctx, s.Actions.Reset)
}

// typesOf returns the reset types that an action lists, in place or in a resource of their own.
func (c *Conn) typesOf(ctx context.Context, action resetAction) ([]string, error) {
	if len(action.Types) > 0 || action.Info == "" {
		return action.Types, nil
	}
	var info struct {
		Parameters []struct {
			Name            string
			AllowableValues []string
		}
	}
	if err := c.Read(ctx, action.Info, &info); err != nil {
		return nil, IgnoreAbsent(err)
	}
	for _, parameter := range info.Parameters {
		if parameter.Name == "ResetType" {
			return parameter.AllowableValues, nil
		}
	}
	return nil, nil
}

// Reset sends the reset action, once.
func (c *Conn) Reset(ctx context.Context, s *System, resetType string) error {
	if s.Actions.Reset.Target == "" {
		return fault.Mark(fmt.Errorf("%s has no reset action", s.Path), errors.ErrUnsupported, fault.ErrNotSent)
	}
	target, err := c.localPath(s.Actions.Reset.Target)
	if err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	body, err := json.Marshal(map[string]string{"ResetType": resetType})
	if err != nil {
		return err
	}
	_, err = c.Post(ctx, target, body)
	return err
}
