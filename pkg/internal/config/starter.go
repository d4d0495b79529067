package config

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strings"
	"text/template"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

//go:embed starter
var starterTemplates embed.FS

// A Starter holds the names in a first configuration. Each may be left out.
type Starter struct {
	Site    string
	Cluster string
	Domain  string
	Login   string // the login host
	User    string
}

// schemaFile is the JSON Schema beside the documents. Each names it in its first line,
// from which an editor learns the keys.
const schemaFile = "schema.json"

// A StarterFile is one file of a first configuration.
type StarterFile struct{ Name, Text string }

// Files checks the names, and returns the documents and their schema.
func (s Starter) Files() ([]StarterFile, error) {
	s.Site = cmp.Or(s.Site, "site")
	s.Cluster = cmp.Or(s.Cluster, "cluster")
	s.Login = cmp.Or(s.Login, "login")
	isShortName := !strings.ContainsAny(s.Login, ".:")
	if s.Domain != "" && isShortName && transport.CheckHost(s.Login+"."+s.Domain) == nil {
		s.Login += "." + s.Domain
	}
	if err := s.check(); err != nil {
		return nil, fault.Wrap(fault.Usage, err)
	}
	templates, err := template.New("").Funcs(template.FuncMap{"quote": Quote}).ParseFS(starterTemplates, "starter/*")
	if err != nil {
		return nil, err
	}
	data := struct {
		Starter
		APIVersion string
	}{Starter: s, APIVersion: APIVersion}

	var files []StarterFile
	for _, name := range []string{"config.yaml", "site.yaml", "cluster.yaml", "inventory.yaml"} {
		var text strings.Builder
		text.WriteString("# yaml-language-server: $schema=./" + schemaFile + "\n")
		if err := templates.ExecuteTemplate(&text, name+".tmpl", data); err != nil {
			return nil, err
		}
		files = append(files, StarterFile{Name: name, Text: text.String()})
	}
	schema, err := Schema("")
	if err != nil {
		return nil, err
	}
	return append(files, StarterFile{Name: schemaFile, Text: string(schema) + "\n"}), nil
}

func (s Starter) check() error {
	errs := []error{CheckName("site", s.Site), CheckName("cluster", s.Cluster)}
	if s.Domain != "" && !isDomain(s.Domain) {
		errs = append(errs, fmt.Errorf("the domain %q is not a DNS domain such as hpc.example.org", s.Domain))
	}
	if err := transport.CheckHost(s.Login); err != nil {
		errs = append(errs, fmt.Errorf("the login host: %w", err))
	}
	if err := transport.CheckUser(s.User); err != nil && s.User != "" {
		errs = append(errs, fmt.Errorf("the user: %w", err))
	}
	return errors.Join(errs...)
}

// isDomain reports whether the text is a DNS domain below which a node can have a name.
func isDomain(text string) bool {
	if _, err := netip.ParseAddr(text); err == nil {
		return false
	}
	return transport.CheckHost(text) == nil && transport.CheckHost("node1."+text) == nil
}

// CheckEmpty refuses a directory that holds anything, or from which [Load] would
// not read. A missing one passes.
func CheckEmpty(dir string, getenv func(string) string) error {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && !info.IsDir() {
		return fault.Errorf(fault.Usage, "%s is a file; name an empty or a new directory", dir)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fault.Wrap(fault.Usage, err)
	}
	if len(entries) > 0 {
		return fault.Errorf(fault.Usage,
			"%s is not empty, it holds %s; name an empty or a new directory", dir, entries[0].Name())
	}
	s := &Store{getenv: getenv}
	s.checkTrusted(dir, info)
	return s.problems.Err()
}
