package secrets

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// A Document is a YAML document whose values under data and binaryData sops has
// encrypted. The latter are in base64.
type Document struct {
	// Name is its metadata.name.
	Name string
	// File is the path of its file.
	File string
	// Text is the content of that file, which may hold other documents too.
	Text string
}

// A checkedDocument has passed the checks, and is still encrypted.
type checkedDocument struct {
	text string // what was checked, and all that sops is given
	tree *yamltree.Value
	// recipients are the public keys of the kind age that the document is encrypted for.
	recipients []string
}

const (
	textSection   = "data"
	binarySection = "binaryData"
	encryptAdvice = "sops encrypt -i --age RECIPIENT --encrypted-regex '^(data|binaryData)$'"
)

// keyFields are the kinds of key that sops has, with their fields.
var keyFields = map[string][]string{
	"age":      {"enc", "recipient"},
	"pgp":      {"enc", "created_at", "fp"},
	"kms":      {"enc", "created_at", "arn", "role", "context", "aws_profile"},
	"gcp_kms":  {"enc", "created_at", "resource_id"},
	"azure_kv": {"enc", "created_at", "vault_url", "name", "version"},
	"hc_vault": {"enc", "created_at", "vault_address", "engine_path", "key_name"},
	"hckms":    {"enc", "created_at", "key_id"},
}

var (
	plainMetadata = []string{
		"version", "lastmodified", "mac", "mac_only_encrypted", "shamir_threshold",
		"encrypted_regex", "unencrypted_regex",
		"encrypted_suffix", "unencrypted_suffix",
		"encrypted_comment_regex", "unencrypted_comment_regex",
	}
	encryptedValue = regexp.MustCompile(`^ENC\[AES256_GCM,data:[\w+/=]+,iv:[\w+/=]+,tag:[\w+/=]+,type:(\w+)\]$`)
)

// check finds the document in its file and checks it. The checks are needed because
// whoever can write the file can edit its metadata unnoticed, and sops would send a
// token to any address that it finds there.
func (d Document) check(keyTypes []string) (*checkedDocument, error) {
	var found *checkedDocument
	macs := map[string]int{} // how many documents have each MAC
	for _, piece := range yamltree.Split(d.File, d.Text) {
		if !strings.Contains(piece.Text, "Secret") { // so that a large inventory is not parsed
			continue
		}
		tree, _ := piece.Parse()
		macs[textAt(tree, "sops", "mac")]++
		if textAt(tree, "kind") == "Secret" && textAt(tree, "metadata", "name") == d.Name {
			found = &checkedDocument{text: piece.Text, tree: tree}
		}
	}
	switch {
	case found == nil:
		return nil, errors.New("the file has no such document")
	case found.tree.Get("sops") == nil:
		return nil, fmt.Errorf("it is not encrypted; run: %s %s", encryptAdvice, d.File)
	case !encryptedValue.MatchString(textAt(found.tree, "sops", "mac")):
		return nil, errors.New("it has no MAC; restore it from an earlier copy")
	case macs[textAt(found.tree, "sops", "mac")] > 1:
		return nil, errors.New(
			"it was encrypted together with another document; decrypt the file, and encrypt each by itself")
	}
	if err := found.checkMetadata(keyTypes); err != nil {
		return nil, err
	}
	return found, found.checkValues()
}

// textAt returns the text at a path, or nothing.
func textAt(tree *yamltree.Value, path ...string) string {
	if value := tree.Get(path...); value != nil {
		return value.Text
	}
	return ""
}

func refusal(at yamltree.Origin, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
}

func unknownField(field yamltree.Field) error {
	return refusal(field.Origin, "the metadata has the unknown field %q; find out who added it", field.Key)
}

// checkMetadata checks the fields under sops, and the keys in them.
func (d *checkedDocument) checkMetadata(keyTypes []string) error {
	var outside, inside []yamltree.Field // the kinds of key outside and inside key_groups
	for _, field := range d.tree.Get("sops").Fields {
		switch {
		case field.Key == "mac_only_encrypted" && field.Value.Text != "false":
			return refusal(field.Origin,
				"the MAC covers only the encrypted values; encrypt it again without mac_only_encrypted")
		case field.Key == "key_groups" && field.Value.Kind != yamltree.Mapping:
			for _, group := range field.Value.Items {
				if group.Kind != yamltree.Mapping {
					return refusal(group.Origin, "a key group is not a mapping")
				}
				inside = append(inside, group.Fields...)
			}
		case !slices.Contains(plainMetadata, field.Key):
			outside = append(outside, field)
		}
	}
	hasKeys := func(f yamltree.Field) bool { return len(f.Value.Items) > 0 }
	for _, field := range slices.Concat(outside, inside) {
		if err := d.checkKeys(field, keyTypes); err != nil {
			return err
		}
	}
	if i := slices.IndexFunc(outside, hasKeys); i >= 0 && len(inside) > 0 {
		return refusal(outside[i].Origin,
			"there are keys both inside and outside key_groups, which sops never writes; find out who added them")
	}
	return nil
}

// checkKeys checks the list of keys of one kind, and notes the recipients of age keys.
func (d *checkedDocument) checkKeys(kind yamltree.Field, keyTypes []string) error {
	switch {
	case keyFields[kind.Key] == nil:
		return unknownField(kind)
	case kind.Value.Kind != yamltree.List && kind.Value.Kind != yamltree.Null:
		return refusal(kind.Origin, "%s is not a list of keys", kind.Key)
	case len(kind.Value.Items) > 0 && !slices.Contains(keyTypes, kind.Key):
		return refusal(kind.Origin,
			"it has a key of the kind %s, and workstation.sopsKeyTypes allows only %s; add the kind there if you trust that key",
			kind.Key, strings.Join(keyTypes, ", "))
	}
	for _, key := range kind.Value.Items {
		if key.Kind != yamltree.Mapping {
			return refusal(key.Origin, "a key of %s is not a mapping", kind.Key)
		}
		for _, field := range key.Fields {
			if !slices.Contains(keyFields[kind.Key], field.Key) {
				return unknownField(field)
			}
		}
		if kind.Key == "age" {
			d.recipients = append(d.recipients, textAt(key, "recipient"))
		}
	}
	return nil
}

// checkValues checks that every value is an encrypted string, and that no key is there
// twice.
func (d *checkedDocument) checkValues() error {
	seen := map[string]bool{}
	for _, section := range []string{textSection, binarySection} {
		for _, field := range d.fields(section) {
			parts := encryptedValue.FindStringSubmatch(field.Value.Text) // parts[1] is the type
			switch {
			case seen[field.Key]:
				return refusal(field.Origin, "%s is in both data and binaryData; keep one", field.Key)
			case field.Value.Text == "":
				return refusal(field.Origin,
					"%s.%s is empty or not a single value; correct it with: sops edit", section, field.Key)
			case parts == nil:
				return refusal(field.Origin,
					"%s.%s is not encrypted; take it out, and add it again with: sops edit", section, field.Key)
			case parts[1] != "str":
				return refusal(field.Origin,
					"sops took %s.%s for a value of type %s, which may have changed it; type it again in quotes, with: sops edit",
					section, field.Key, parts[1])
			}
			seen[field.Key] = true
		}
	}
	return nil
}

func (d *checkedDocument) fields(section string) []yamltree.Field {
	if values := d.tree.Get(section); values != nil {
		return values.Fields
	}
	return nil
}

func (d *checkedDocument) has(key string) bool {
	return d.tree.Get(textSection, key) != nil || d.tree.Get(binarySection, key) != nil
}
