package mcp

import (
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/clusterctl/clusterctl/nodeset"
)

// schemaFor returns the JSON schema of T, as package render encodes T.
func schemaFor[T any]() (*jsonschema.Schema, error) {
	special := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[nodeset.Set](): {Type: "string"},
		reflect.TypeFor[subject](): {
			Type: "string",
			Enum: []any{"nodes", "queue", "history", "partitions", "summary"},
		},
	}
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: special})
	if err != nil {
		return nil, err
	}
	walk(schema, func(s *jsonschema.Schema) {
		if s.Items != nil { // a list is never null
			s.Type = "array"
			s.Types = nil
		}
	})
	return schema, nil
}

// schemaOf is schemaFor for one of our own types, which all have a schema.
func schemaOf[T any]() *jsonschema.Schema {
	schema, err := schemaFor[T]()
	if err != nil {
		panic(err)
	}
	return schema
}

// outputSchema is schemaOf for a tool's output. It requires no key, since a page need not have them all.
func outputSchema[T any]() *jsonschema.Schema {
	schema := schemaOf[T]()
	walk(schema, func(s *jsonschema.Schema) { s.Required = nil })
	return schema
}

// inputSchema is schemaOf for a tool's input, in which every integer must be positive.
func inputSchema[T any]() *jsonschema.Schema {
	schema := schemaOf[T]()
	walk(schema, func(s *jsonschema.Schema) {
		if s.Type == "integer" {
			s.Minimum = new(1.0)
		}
	})
	return schema
}

// walk calls visit for s and for every schema inside s.
func walk(s *jsonschema.Schema, visit func(*jsonschema.Schema)) {
	if s == nil {
		return
	}
	visit(s)
	walk(s.Items, visit)
	walk(s.AdditionalProperties, visit)
	for _, property := range s.Properties {
		walk(property, visit)
	}
}
