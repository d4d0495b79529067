package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

type configImport struct {
	Genders importGenders `cmd:"" help:"Print a NodeInventory made from a genders file"`
	CSV     importCSV     `cmd:"" name:"csv" help:"Print a NodeInventory made from a spreadsheet's CSV file"`
	Ansible importAnsible `cmd:"" help:"Print a NodeInventory made from the JSON of ansible-inventory --list"`
	Slurm   importSlurm   `cmd:"" help:"Print a NodeInventory made from the nodes that Slurm lists"`
}

// importName is embedded by every import.
type importName struct {
	Name string `placeholder:"NAME" help:"The name of the NodeInventory (default: imported)"`
}

// importedFile is embedded by the imports that read a file.
type importedFile struct {
	File     string   `arg:"" help:"The file, or - for stdin"`
	Encoding nonBlank `placeholder:"NAME" help:"The encoding of a file with no byte order mark, such as windows-1252 (default: utf-8)"`
	importName
}

// An importParser is cluster.ImportCSV, cluster.ImportGenders or cluster.ImportAnsible.
type importParser func(r io.Reader, file, name string) (cluster.Import, error)

// read imports the file. A named file is read like stdin too, since it may be a pipe that hangs.
func (f importedFile) read(ctx context.Context, s *session, parse importParser) (render.Result, error) {
	inventory, err := readStdin(ctx, s, func(stdin io.Reader) (cluster.Import, error) {
		if f.File == "-" {
			return f.decode(stdin, "stdin", parse)
		}
		file, err := os.Open(f.File)
		if err != nil {
			return cluster.Import{}, fault.Wrap(fault.Usage, err)
		}
		defer file.Close()
		return f.decode(file, f.File, parse)
	})
	return s.imported(inventory, err)
}

// decode parses a text in the encoding of --encoding. The file's name is for errors.
func (f importedFile) decode(r io.Reader, file string, parse importParser) (cluster.Import, error) {
	text, err := textfile.Decode(r, cmp.Or(string(f.Encoding), "utf-8"))
	if err != nil {
		return cluster.Import{}, err
	}
	imported, err := parse(text, file, f.Name)
	if _, undecoded := errors.AsType[*textfile.EncodingError](err); undecoded {
		err = fmt.Errorf("%w; save the file as UTF-8, or name its encoding, as in --encoding windows-1252", err)
	}
	return imported, err
}

// imported prints the notes of an import, and returns its result.
func (s *session) imported(inventory cluster.Import, err error) (render.Result, error) {
	if err != nil {
		return render.Result{}, err
	}
	for _, note := range inventory.Notes {
		s.note("%s", note)
	}
	return view.Import(inventory), nil
}

type importGenders struct{ importedFile }

func (*importGenders) Examples() string {
	return "clusterctl config import genders /etc/genders > inventory.yaml"
}

func (c *importGenders) Read(ctx context.Context, s *session) (render.Result, error) {
	return c.read(ctx, s, cluster.ImportGenders)
}

type importCSV struct{ importedFile }

func (*importCSV) Help() string {
	return `The header names a column node, hostname or name. Columns such as IP, BMC, MAC, CID, rack, level
and boot path fill those keys, and all others become attributes. A column that may hold secrets, such
as passwords or tokens, is left out and named.`
}

func (*importCSV) Examples() string {
	return "clusterctl config import csv assets.csv --name hall2 > hall2.yaml"
}

func (c *importCSV) Read(ctx context.Context, s *session) (render.Result, error) {
	return c.read(ctx, s, cluster.ImportCSV)
}

type importAnsible struct{ importedFile }

func (*importAnsible) Help() string {
	return `Make the file with: ansible-inventory -i INVENTORY --list. Variables become addresses and attributes,
and each group an attribute with the value "true". Secrets, templates and Ansible's own settings are
left out and named.`
}

func (*importAnsible) Examples() string {
	return "clusterctl config import ansible hosts.json > inventory.yaml"
}

func (c *importAnsible) Read(ctx context.Context, s *session) (render.Result, error) {
	return c.read(ctx, s, cluster.ImportAnsible)
}
