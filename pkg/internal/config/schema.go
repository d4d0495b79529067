package config

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

const (
	schemaDialect   = "https://json-schema.org/draft/2020-12/schema"
	durationPattern = `(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h|d|w))+`
)

// schema is as much of JSON Schema as the documents need.
type schema struct {
	Dialect       string             `json:"$schema,omitempty"`
	Title         string             `json:"title,omitempty"`
	Description   string             `json:"description,omitempty"`
	Type          []string           `json:"type,omitempty"`
	Enum          []any              `json:"enum,omitempty"`
	Pattern       string             `json:"pattern,omitempty"`
	Minimum       *int               `json:"minimum,omitempty"`
	Maximum       *int               `json:"maximum,omitempty"`
	Default       json.RawMessage    `json:"default,omitempty"`
	Items         *schema            `json:"items,omitempty"`
	Required      []string           `json:"required,omitempty"`
	Properties    map[string]*schema `json:"properties,omitempty"`
	PropertyNames *schema            `json:"propertyNames,omitempty"`
	Additional    any                `json:"additionalProperties,omitempty"` // false, or a schema
	If            *schema            `json:"if,omitempty"`
	Then          *schema            `json:"then,omitempty"`
	AllOf         []*schema          `json:"allOf,omitempty"`
}

// Schema returns the JSON Schema of a kind, or with none that of any document.
func Schema(kind string) (json.RawMessage, error) {
	kinds := KindNames()
	i := slices.IndexFunc(kinds, func(name string) bool { return strings.EqualFold(name, kind) })
	var root *schema
	switch {
	case kind == "":
		root = anyDocumentSchema()
	case i >= 0:
		root = documentSchema(Kind(kinds[i]))
	default:
		return nil, fault.Errorf(fault.Usage, "unknown kind %q%s", kind, Suggest(kind, kinds))
	}
	root.Dialect = schemaDialect
	return json.Marshal(root)
}

// anyDocumentSchema returns a schema that applies the schema of the document's kind.
func anyDocumentSchema() *schema {
	kinds := &schema{}
	root := &schema{
		Title:      "clusterctl document",
		Type:       []string{"object"},
		Required:   []string{"apiVersion", "kind"},
		Properties: map[string]*schema{"kind": kinds},
	}
	for _, name := range KindNames() {
		kinds.Enum = append(kinds.Enum, name)
		isKind := &schema{Required: []string{"kind"}, Properties: map[string]*schema{"kind": {Enum: []any{name}}}}
		root.AllOf = append(root.AllOf, &schema{If: isKind, Then: documentSchema(Kind(name))})
	}
	return root
}

func documentSchema(kind Kind) *schema {
	s := schemaOf(documentTypes[kind], Key{Need: true}, kind.isPartial())
	s.Title = "clusterctl " + string(kind)
	s.Required = []string{"apiVersion", "kind"}
	s.Properties["kind"] = &schema{Description: s.Properties["kind"].Description, Enum: []any{kind}}
	if kind.needsName() {
		s.Required = append(s.Required, "metadata")
		s.Properties["metadata"].Required = []string{"name"}
	}
	return s
}

// schemaOf returns the schema of a type. It mirrors [decoder.decode]. If partial is
// true, no key is required, since later layers may complete the value.
func schemaOf(t reflect.Type, key Key, partial bool) *schema {
	s := &schema{Type: []string{"object"}}
	element := Key{Of: key.Of, Need: t.Kind() == reflect.Slice}
	switch {
	case t == rawType:
	case t == overridesType:
		s.PropertyNames = &schema{Pattern: `^(` + strings.Join(keyNames(settingsType), "|") + `)(\.|$)`}
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem(), key, partial)
	case t.Kind() == reflect.Struct:
		s.Properties = map[string]*schema{}
		s.Additional = false
		for _, field := range keysOf(t) {
			s.Properties[field.Name] = fieldSchema(field, partial)
			if field.Need && !partial {
				s.Required = append(s.Required, field.Name)
			}
		}
	case t.Kind() == reflect.Map:
		s.Additional = schemaOf(t.Elem(), element, partial)
	case t.Kind() == reflect.Slice:
		const partialItems = false // a list replaces whole, so no layer can complete its items
		s = &schema{Type: []string{"array"}, Items: schemaOf(t.Elem(), element, partialItems)}
	default:
		s = scalarSchema(t, key)
	}
	if !key.Need { // a key with nothing after it counts as left out
		s.Type = append(s.Type, "null")
		if s.Enum != nil {
			s.Enum = append(s.Enum, nil)
		}
	}
	return s
}

func fieldSchema(key Key, partial bool) *schema {
	s := schemaOf(key.Type, key, partial)
	s.Description = key.Doc
	switch kind := key.Type.Kind(); {
	case key.Default == "":
	case kind == reflect.Int, kind == reflect.Bool:
		s.Default = json.RawMessage(key.Default)
	case kind == reflect.Slice:
		s.Default = JSON(strings.Fields(key.Default))
	default:
		s.Default = JSON(key.Default)
	}
	return s
}

func scalarSchema(t reflect.Type, key Key) *schema {
	switch {
	case t == durationType && key.Zero == "none":
		return &schema{Type: []string{"string"}, Pattern: "^(none|" + durationPattern + ")$"}
	case t == durationType && key.Zero == "ok":
		// An editor sees a number in a bare 0.
		return &schema{
			Type:    []string{"string", "integer"},
			Pattern: "^(0|" + durationPattern + ")$",
			Minimum: new(0),
			Maximum: new(0),
		}
	case t == durationType:
		return &schema{Type: []string{"string"}, Pattern: "^" + durationPattern + "$"}
	case t.Kind() == reflect.Int && key.Zero == "ok":
		return &schema{Type: []string{"integer"}, Minimum: new(0)}
	case t.Kind() == reflect.Int:
		return &schema{Type: []string{"integer"}, Minimum: new(1)}
	case t.Kind() == reflect.Bool:
		return &schema{Type: []string{"boolean"}}
	}
	// Text is taken as typed, where an editor sees a number in 007 and a boolean in On.
	s := &schema{Type: []string{"string", "number", "boolean"}}
	for _, allowed := range key.Of {
		s.Enum = append(s.Enum, allowed)
		if number, err := strconv.ParseFloat(allowed, 64); err == nil {
			s.Enum = append(s.Enum, number)
		}
	}
	return s
}
