package redfish

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
)

// onReset is the apply time of settings that wait for the node's next start.
const onReset = "OnReset"

// A BIOS is the attributes that a system runs with, or those that wait for its next start.
type BIOS struct {
	Version
	AttributeRegistry string
	Attributes        map[string]json.RawMessage
	Settings          struct {
		SettingsObject      Link
		SupportedApplyTimes []string
	} `json:"@Redfish.Settings"`
}

// BIOS reads the attributes at a path. A resource that is not there has none.
func (c *Conn) BIOS(ctx context.Context, link Link) (*BIOS, error) {
	b := new(BIOS)
	b.Link = link
	if link.Path == "" {
		return b, nil
	}
	return b, IgnoreAbsent(c.readVersion(ctx, link.Path, b, &b.Version))
}

// WriteBIOS adds attributes to those that wait for the next start, as [Conn.Patch] would. It
// does not follow a task, since that too waits for the next start.
func (c *Conn) WriteBIOS(ctx context.Context, current, pending *BIOS, attributes map[string]json.RawMessage) error {
	properties := map[string]any{"Attributes": attributes}
	// Firmware that offers a choice of times applies nothing until one is chosen.
	if times := current.Settings.SupportedApplyTimes; len(times) > 1 && slices.Contains(times, onReset) {
		properties["@Redfish.SettingsApplyTime"] = map[string]string{"ApplyTime": onReset}
	}
	body, err := json.Marshal(properties)
	if err != nil {
		return err
	}
	_, err = sendTagged(ctx, pending.Version, request{method: http.MethodPatch, link: pending.Path, body: body}, c.handOver)
	return err
}

// A Registry describes the attributes of a BIOS.
type Registry struct {
	Attributes   []Attribute
	Dependencies []struct {
		Dependency struct {
			MapFrom        []struct{ MapFromAttribute string }
			MapToAttribute string
			MapToProperty  string
		}
	}
}

// An Attribute is the entry of a [Registry] for one setting. Its bounds may exceed 63 bits.
type Attribute struct {
	AttributeName          string
	Type                   string
	Value                  []struct{ ValueName, ValueDisplayName string }
	LowerBound, UpperBound json.Number
	MinLength, MaxLength   int
	ValueExpression        string
	ReadOnly               bool
	Immutable              bool
	WriteOnly              bool
	IsSystemUniqueProperty bool
}

// Registry reads the registry of a BIOS. It has no attributes if the BMC gives none. The error is
// only that of a BMC which does not answer, or refuses the password.
func (c *Conn) Registry(ctx context.Context, b *BIOS) (Registry, error) {
	registry, err := c.findRegistry(ctx, b)
	if status := Status(err); status != 0 && status != http.StatusUnauthorized {
		return Registry{}, nil
	}
	return registry, err
}

func (c *Conn) findRegistry(ctx context.Context, b *BIOS) (Registry, error) {
	files, err := c.links(ctx, Root+"/Registries")
	if err != nil {
		return Registry{}, err
	}
	i := slices.IndexFunc(files, func(file Link) bool { return strings.EqualFold(file.Base(), b.AttributeRegistry) })
	if i < 0 {
		// Firmware often gives the name with another version in each place, or not at all.
		i = slices.IndexFunc(files, func(file Link) bool { return strings.HasPrefix(strings.ToLower(file.Base()), "biosattributeregistry") })
	}
	if i < 0 {
		return Registry{}, nil
	}
	var file struct {
		Location []struct{ Language, URI string }
	}
	if err := c.Read(ctx, files[i].Path, &file); err != nil {
		return Registry{}, err
	}
	var uri string
	for _, location := range file.Location {
		if _, err := c.localPath(location.URI); err == nil && (uri == "" || strings.HasPrefix(location.Language, "en")) {
			uri = location.URI
		}
	}
	if uri == "" {
		return Registry{}, nil
	}
	reply, err := c.Get(ctx, uri)
	if err != nil {
		return Registry{}, err
	}
	var document struct{ RegistryEntries Registry }
	_ = decode(uri, unzipped(reply.Body), &document) // a damaged registry is as good as none
	return document.RegistryEntries, nil
}

// unzipped returns a body without its compression. Some firmware compresses a registry unasked.
func unzipped(body []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return body
	}
	plain, _ := io.ReadAll(io.LimitReader(reader, maxBody)) // a body that is cut off fails to decode
	return plain
}
