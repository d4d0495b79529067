package bmc

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A valueKind is the JSON type in which a BIOS takes an attribute.
type valueKind int

const (
	textValue valueKind = iota
	numberValue
	truthValue
	compoundValue // an array or an object
)

// biosRules say which names and values one node's BIOS takes.
type biosRules struct {
	current map[string]json.RawMessage
	// entries are those of the registry, by name. There are none if the BMC has no registry.
	entries map[string]redfish.Attribute
	// unlockedBy has, for an attribute, those whose values decide whether it is read-only.
	unlockedBy map[string][]string
	// byDisplayName says that the BIOS holds the display names of choices, against the standard.
	byDisplayName bool
}

func newBIOSRules(current map[string]json.RawMessage, registry redfish.Registry) biosRules {
	r := biosRules{current: current, entries: map[string]redfish.Attribute{}, unlockedBy: map[string][]string{}}
	votes := 0
	for _, entry := range registry.Attributes {
		r.entries[entry.AttributeName] = entry
		value := attributeText(current[entry.AttributeName])
		for _, choice := range entry.Value {
			if choice.ValueDisplayName == value {
				votes++
			}
			if choice.ValueName == value {
				votes--
			}
		}
	}
	r.byDisplayName = votes > 0
	for _, d := range registry.Dependencies {
		if d.Dependency.MapToProperty != "ReadOnly" {
			continue
		}
		locked := d.Dependency.MapToAttribute
		for _, from := range d.Dependency.MapFrom {
			r.unlockedBy[locked] = append(r.unlockedBy[locked], from.MapFromAttribute)
		}
	}
	return r
}

// resolve returns the BIOS's own spelling of a name, which may be typed in any case.
func (r biosRules) resolve(typed string) (string, error) {
	if _, exists := r.current[typed]; exists {
		return typed, nil
	}
	var equal, similar []string
	for _, name := range slices.Sorted(maps.Keys(r.current)) {
		if strings.EqualFold(name, typed) {
			equal = append(equal, name)
		}
		if strings.Contains(strings.ToLower(name), strings.ToLower(typed)) {
			similar = append(similar, name)
		}
	}
	switch {
	case len(equal) == 1:
		return equal[0], nil
	case len(similar) > 0:
		return "", fmt.Errorf("the BIOS has no setting %q, but has %s", typed, listSome(similar))
	default:
		return "", fmt.Errorf("none of the BIOS's %d settings is named %q", len(r.current), typed)
	}
}

// kind goes by the current value, and by the registry only if that value is null.
func (r biosRules) kind(name string) valueKind {
	value := r.current[name]
	switch {
	case isNull(value) && r.entries[name].Type == "Integer":
		return numberValue
	case isNull(value) && r.entries[name].Type == "Boolean":
		return truthValue
	case isNull(value) || value[0] == '"':
		return textValue
	case value[0] == 't' || value[0] == 'f':
		return truthValue
	case value[0] == '[' || value[0] == '{':
		return compoundValue
	default:
		return numberValue
	}
}

// choices returns the values that the registry lists for an attribute, as the BIOS writes them.
func (r biosRules) choices(name string) []string {
	var names, displayNames []string
	for _, choice := range r.entries[name].Value {
		names = append(names, choice.ValueName)
		displayNames = append(displayNames, choice.ValueDisplayName)
	}
	current := attributeText(r.current[name])
	isName := slices.Contains(names, current)
	isDisplayName := slices.Contains(displayNames, current)
	if isName == isDisplayName {
		isDisplayName = r.byDisplayName // the current value does not tell
	}
	if isDisplayName {
		return displayNames
	}
	return names
}

// holdsSecret reports whether an attribute is a password or the like. A switch or a number that
// only has such a word in its name is none.
func (r biosRules) holdsSecret(name string) bool {
	entry := r.entries[name]
	isFreeText := r.kind(name) == textValue && len(entry.Value) == 0
	return entry.Type == "Password" || (isFreeText && isSecret(name))
}

// checkWritable refuses an attribute that is read-only, unless one of those that are changing
// may unlock it. The BMC then has the last word.
func (r biosRules) checkWritable(name string, isChanging func(name string) bool) error {
	entry := r.entries[name]
	keys := slices.Compact(slices.Sorted(slices.Values(r.unlockedBy[name])))
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == name })
	switch {
	case !entry.Immutable && (!entry.ReadOnly || slices.ContainsFunc(keys, isChanging)):
		return nil
	case !entry.Immutable && len(keys) > 0:
		return fmt.Errorf("%s is read-only with the present value of %s", name, listSome(keys))
	default:
		return fmt.Errorf("%s is read-only", name)
	}
}

// encode checks a value, and returns it in the spelling and the JSON type of the BIOS.
func (r biosRules) encode(name, typed string) (json.RawMessage, error) {
	value, err := r.parseValue(name, typed)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be %q: %w", name, fault.Excerpt(typed, 80), err)
	}
	return json.Marshal(value)
}

func (r biosRules) parseValue(name, typed string) (any, error) {
	kind := r.kind(name)
	switch {
	case !isNull(r.current[name]) && typed == attributeText(r.current[name]):
		return r.current[name], nil // registries do not always list the value that a BIOS has
	case kind == compoundValue:
		return nil, errors.New("it is no single value, so only a raw patch can set it")
	case kind == truthValue:
		return parseTruth(typed)
	}
	entry := r.entries[name]
	if choices := r.choices(name); len(choices) > 0 {
		i := slices.Index(choices, typed)
		if i < 0 {
			i = slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, typed) })
		}
		if i < 0 {
			return nil, fmt.Errorf("use one of %s", listSome(choices))
		}
		typed = choices[i]
		entry = redfish.Attribute{} // a listed value needs no other check
	}
	if kind == numberValue {
		return parseWholeNumber(typed, entry)
	}
	return typed, checkText(typed, entry)
}

func parseTruth(typed string) (bool, error) {
	isTrue := strings.EqualFold(typed, "true")
	if !isTrue && !strings.EqualFold(typed, "false") {
		return false, errors.New("use true or false")
	}
	return isTrue, nil
}

func parseWholeNumber(typed string, entry redfish.Attribute) (*big.Int, error) {
	number, isNumber := new(big.Int).SetString(typed, 10)
	lower, hasLower := new(big.Int).SetString(entry.LowerBound.String(), 10)
	upper, hasUpper := new(big.Int).SetString(entry.UpperBound.String(), 10)
	// Some registries give 0 for both bounds where there are none.
	isBounded := hasLower && hasUpper && lower.Cmp(upper) <= 0 && upper.Sign() != 0
	switch {
	case isBounded && (!isNumber || number.Cmp(lower) < 0 || number.Cmp(upper) > 0):
		return nil, fmt.Errorf("use a whole number from %v to %v", lower, upper)
	case !isNumber:
		return nil, errors.New("use a whole number")
	default:
		return number, nil
	}
}

func checkText(typed string, entry redfish.Attribute) error {
	length := utf8.RuneCountInString(typed)
	// A pattern in a dialect that Go does not read is left to the BMC.
	pattern, patternErr := regexp.Compile(entry.ValueExpression)
	switch {
	case !utf8.ValidString(typed) || strings.ContainsFunc(typed, unicode.IsControl):
		return errors.New("it holds a control character, or is not UTF-8")
	case entry.MaxLength > 0 && (length < entry.MinLength || length > entry.MaxLength):
		return fmt.Errorf("use %d to %d characters", entry.MinLength, entry.MaxLength)
	case patternErr == nil && !pattern.MatchString(typed):
		return fmt.Errorf("it must match %s", fault.Excerpt(entry.ValueExpression, 200))
	default:
		return nil
	}
}

// listSome joins the first of some words that came from a BMC, and counts the rest.
func listSome(words []string) string {
	const most = 20
	text := fault.Excerpt(strings.Join(words[:min(most, len(words))], ", "), 1000)
	if len(words) > most {
		text += fmt.Sprintf(" and %d more", len(words)-most)
	}
	return text
}
