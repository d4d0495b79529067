package config

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/generated"
)

// keyTable matches a comment that names a kind and some of its keys, or none for
// all, and the table below it.
var keyTable = regexp.MustCompile(`(?m)^<!-- just generate: (.+) -->\n(?:\n(?:\|.*\n)+)?`)

func TestGeneratedKeyTables(t *testing.T) {
	const path = "../../../docs/configuration.md"
	page, err := os.ReadFile(path)
	require.NoError(t, err)

	var listed, all []string
	text := keyTable.ReplaceAllStringFunc(string(page), func(old string) string {
		words := strings.Fields(keyTable.FindStringSubmatch(old)[1])
		kind := words[0]
		names := words[1:]
		require.Contains(t, KindNames(), kind)
		comment, _, _ := strings.Cut(old, "\n")
		lines := []string{comment, "", "| Key | Default | Meaning |", "|---|---|---|"}
		for _, key := range contentKeys(Kind(kind)) {
			if len(names) == 0 || slices.Contains(names, key.Name) {
				listed = append(listed, kind+" "+key.Name)
				lines = append(lines, keyRows(key.Name, key)...)
			}
		}
		return strings.Join(lines, "\n") + "\n"
	})
	for kind := range documentTypes {
		for _, key := range contentKeys(kind) {
			all = append(all, string(kind)+" "+key.Name)
		}
	}
	assert.ElementsMatch(t, all, listed, "each key belongs to one table of %s: name it in the comment above that table", path)
	generated.Check(t, path, text)
}

// contentKeys are those under spec, or else those beside the header.
func contentKeys(kind Kind) []Key {
	if spec := keyNamed(documentTypes[kind], "spec"); spec != nil {
		return keysOf(spec.Type)
	}
	return keysOf(documentTypes[kind])[len(keysOf(reflect.TypeFor[Header]())):]
}

// keyRows has a row for each value at or below a key.
func keyRows(path string, key Key) (rows []string) {
	switch key.Type.Kind() {
	case reflect.Map:
		path = path + ".NAME"
		key.Type = key.Type.Elem()
	case reflect.Slice:
		path = path + "[]"
		key.Type = key.Type.Elem()
	case reflect.Pointer:
		key.Type = key.Type.Elem()
	case reflect.Struct:
		for _, field := range keysOf(key.Type) {
			rows = append(rows, keyRows(path+"."+field.Name, field)...)
		}
		if rows != nil {
			return rows
		}
		fallthrough
	default:
		return []string{keyRow(path, key)}
	}
	return keyRows(path, key)
}

func keyRow(path string, key Key) string {
	codes := func(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }
	unset := ""
	meaning := generated.Markdown(key.Doc)
	if key.Need {
		unset = "required "
	} else if key.Default != "" {
		unset = codes(strings.Fields(key.Default)) + " "
	}
	if len(key.Of) > 0 {
		meaning += ": " + codes(key.Of)
	}
	return "| `" + path + "` | " + unset + "| " + meaning + " |"
}
