package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// hostVariable is where Ansible connects to.
const hostVariable = "ansible_host"

// These say why a variable is left out.
var (
	errSecret    = errors.New("may hold secrets")
	errSetting   = errors.New("is a setting of Ansible")
	errTemplate  = errors.New("holds a template, whose value only Ansible knows")
	errStructure = errors.New("is neither a plain value nor a list of them")
	errName      = errors.New("has no name that an attribute can have")
)

var template = lazy.Regexp(`\{[{%]`)

// An ansibleVariable is one variable, with its value for each node that has it.
type ansibleVariable struct {
	name   string
	values map[string]string
}

// readVariables returns the variables that can be imported, with ansible_host first. A
// variable that cannot be imported for one host is left out for all, with a note.
func (r *Result) readVariables(file string, byHost map[string]map[string]json.RawMessage) []ansibleVariable {
	byName := map[string]map[string]json.RawMessage{}
	for host, variables := range byHost {
		for name, value := range variables {
			if byName[name] == nil {
				byName[name] = map[string]json.RawMessage{}
			}
			byName[name][strings.ToLower(host)] = value
		}
	}

	var variables []ansibleVariable
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		variable, err := readVariable(name, byName[name])
		switch {
		case err != nil:
			r.notef("%s: the variable %q %v, and is left out", file, name, err)
		case name == hostVariable:
			variables = slices.Insert(variables, 0, variable)
		default:
			variables = append(variables, variable)
		}
	}
	return variables
}

// readVariable turns a variable's values into text. Its error says why it is left out.
func readVariable(name string, byNode map[string]json.RawMessage) (ansibleVariable, error) {
	variable := ansibleVariable{name: name, values: map[string]string{}}
	switch {
	case isSecretName(name):
		return variable, errSecret
	case strings.HasPrefix(name, "ansible_") && name != hostVariable:
		return variable, errSetting
	case !isAttributeName(name):
		return variable, errName
	}
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		text, err := textOfValue(byNode[node])
		if err != nil {
			return variable, err
		}
		if HoldsSecret(text) || isLoginPair(name, text) {
			return variable, errSecret
		}
		if text != "" {
			variable.values[node] = text
		}
	}
	return variable, nil
}

// textOfValue returns a plain value as text, and a list of them with commas.
func textOfValue(value json.RawMessage) (string, error) {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		return textOfPlainValue(value)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		text, err := textOfPlainValue(item)
		if err != nil {
			return "", err
		}
		texts[i] = text
	}
	return strings.Join(texts, ","), nil
}

func textOfPlainValue(value json.RawMessage) (string, error) {
	var text string
	if json.Unmarshal(value, &text) == nil {
		if template().MatchString(text) {
			return "", errTemplate
		}
		return text, nil
	}
	if value[0] != '{' && value[0] != '[' {
		return string(value), nil // a number or a boolean, as it was written
	}

	// Ansible wraps the text that it must not evaluate, and what a vault holds.
	var wrapped struct {
		Unsafe *string `json:"__ansible_unsafe"`
		Vault  *string `json:"__ansible_vault"`
	}
	err := json.Unmarshal(value, &wrapped)
	switch {
	case wrapped.Vault != nil:
		return "", errSecret
	case err == nil && wrapped.Unsafe != nil:
		return *wrapped.Unsafe, nil
	default:
		return "", errStructure
	}
}

// assign gives each node its value: as the key that the variable's name stands for if the
// value fits there, and otherwise as an attribute.
func (v ansibleVariable) assign(entries map[string]*config.NodeEntry) {
	key := meaningOf(v.name).key
	if v.name == hostVariable {
		key = addressKey
	}
	users := map[string]int{}
	for _, value := range v.values {
		users[value]++
	}
	for node, value := range v.values {
		if !setKey(entries[node], key, value, users[value] > 1) {
			entries[node].Attributes[v.name] = value
		}
	}
}

// setKey fills a key of the entry, and reports whether the key now has that value. No
// key that identifies a node takes a value which other nodes share.
func setKey(entry *config.NodeEntry, key, value string, shared bool) bool {
	fill := func(field *string, value string) bool {
		*field = cmp.Or(*field, value)
		return *field == value
	}
	switch {
	case key == bootPathKey:
		return fill(&entry.BootPath, value)
	case shared:
		return false
	case key == addressKey:
		return isIPAddress(value) && fill(&entry.Address, withoutPrefixLength(value))
	case key == bmcKey:
		return areEndpoints([]string{value}) && fill(&entry.BMCAddress, withoutPrefixLength(value))
	case key == cidKey:
		return fill(&entry.CID, value)
	case key == macsKey:
		return addMACList(entry, value)
	default:
		return false
	}
}

// addMACList adds a list of MACs to the entry, and reports false if it is no such list.
func addMACList(entry *config.NodeEntry, list string) bool {
	var macs []string
	for text := range strings.SplitSeq(list, ",") {
		mac, err := config.ParseMAC(text)
		if err != nil {
			return false
		}
		macs = append(macs, mac.String())
	}
	for _, mac := range macs {
		if !slices.Contains(entry.MACs, mac) {
			entry.MACs = append(entry.MACs, mac)
		}
	}
	return true
}
