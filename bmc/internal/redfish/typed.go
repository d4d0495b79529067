package redfish

import (
	"encoding/json"
	"maps"

	schema "github.com/stmcginnis/gofish/redfish"
)

// These are gofish's types without their methods. Those follow links with gofish's own client, and
// would bring most of that library into the program.
type (
	processorResource schema.Processor
	memoryResource    schema.Memory
	driveResource     schema.Drive
	interfaceResource schema.EthernetInterface
)

// A typed is a resource decoded as one of gofish's types. Those cannot tell a missing value from
// zero, and give up the whole resource for one mistyped property. A typed mends both.
type typed[T any] struct {
	Link
	value T
	// properties are those that went into value.
	properties map[string]json.RawMessage
}

func (t *typed[T]) UnmarshalJSON(body []byte) error {
	if err := json.Unmarshal(body, &t.properties); err != nil {
		return err
	}
	if json.Unmarshal(body, &t.value) == nil {
		return nil
	}
	maps.DeleteFunc(t.properties, func(name string, value json.RawMessage) bool {
		return decodeProperties(map[string]json.RawMessage{name: value}, new(T)) != nil
	})
	return decodeProperties(t.properties, &t.value)
}

func decodeProperties(properties map[string]json.RawMessage, v any) error {
	body, err := json.Marshal(properties)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, v)
}

// has reports whether the resource gives a value for a property.
func (t typed[T]) has(property string) bool {
	value := t.properties[property]
	return value != nil && string(value) != "null"
}
