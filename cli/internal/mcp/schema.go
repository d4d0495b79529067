package mcp

import (
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/clusterctl/clusterctl/nodeset"
)

// schemaOf describes T as package render encodes it.
func schemaOf[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[nodeset.Set](): {Type: "string"},
		reflect.TypeFor[subject](): {
			Type: "string",
			Enum: []any{"nodes", "queue", "history", "partitions", "summary"},
		},
	}})
	if err != nil {
		panic(err) // T is one of our own types
	}
	walk(schema, func(s *jsonschema.Schema) {
		if s.Items != nil { // a list is never null
			s.Type = "array"
			s.Types = nil
		}
	})
	return schema
}

func inputSchema[T any]() *jsonschema.Schema {
	schema := schemaOf[T]()
	walk(schema, func(s *jsonschema.Schema) {
		if s.Type == "integer" {
			s.Minimum = new(1.0)
		}
	})
	return schema
}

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
