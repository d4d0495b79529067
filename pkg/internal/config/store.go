package config

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// A Store is the documents of all files, each checked on its own.
type Store struct {
	Files []string
	// Notes are what is allowed, but is more often a mishap than meant.
	Notes    []string
	Contexts []Context
	// Current is the last currentContext given, or nil.
	Current *yamltree.Value
	Secrets map[string]Secret
	// SecretFiles has the text of each Secret's file, as it was read.
	SecretFiles map[string]string
	// Cache remembers which large inventories have been checked.
	Cache cache.Dir

	getenv         func(string) string
	configs        []*yamltree.Value                   // the Config documents, in the order of reading
	trees          map[Kind]map[string]*yamltree.Value // the other documents by name
	clusters       map[string]Cluster
	workstations   map[string]Workstation
	inventories    map[string]InventoryDocument
	inventoryOrder []string
	programSources []string // from [Request.GroupSources]

	problems Problems
	// incomplete is set when a document could not be read. References are then not
	// checked, since those to the lost document would be reported too.
	incomplete bool
}

// Load reads files and directories, or with none the search path. It goes on
// after any problem; [Store.Problems] has them all. If ctx ends, the Store is of no use.
func Load(ctx context.Context, paths []string, getenv func(string) string, checked cache.Dir) *Store {
	s := &Store{
		Cache:        checked,
		getenv:       getenv,
		Secrets:      map[string]Secret{},
		SecretFiles:  map[string]string{},
		trees:        map[Kind]map[string]*yamltree.Value{},
		clusters:     map[string]Cluster{},
		workstations: map[string]Workstation{},
		inventories:  map[string]InventoryDocument{},
	}
	s.findFiles(paths)
	texts := map[string]string{}
	for _, file := range s.Files {
		text, err := textfile.ReadFile(file)
		if err != nil {
			s.reportUnreadable(file, err)
			continue
		}
		if tooLarge := yamltree.CheckBudget(file, text); tooLarge != nil {
			s.problems = append(s.problems, tooLarge...)
			s.incomplete = true
			continue
		}
		texts[file] = text
		if strings.TrimSpace(text) == "" {
			s.Notes = append(s.Notes,
				file+" is empty, as after a failed import; fill it, remove it or put a comment in it")
		}
		for _, piece := range yamltree.Split(file, text) {
			if ctx.Err() != nil {
				s.incomplete = true
				return s
			}
			s.addPiece(piece)
		}
	}
	for name, secret := range s.Secrets {
		s.SecretFiles[name] = texts[secret.Origin.File]
	}
	if len(paths) > 0 && s.Documents() == 0 && len(s.problems) == 0 {
		// Going on with no configuration would drop the site's protected hosts unnoticed.
		s.problems.Add(yamltree.Origin{File: paths[0]}, "",
			"holds no configuration document; write one with: clusterctl config init")
	}
	if !s.incomplete {
		s.checkReferences()
	}
	return s
}

// Problems returns what is wrong with the documents themselves.
func (s *Store) Problems() Problems { return slices.Clone(s.problems) }

// Configured reports whether there is a site.
func (s *Store) Configured() bool { return len(s.trees[KindSite]) > 0 }

// Documents counts the documents.
func (s *Store) Documents() int {
	n := len(s.configs)
	for _, named := range s.trees {
		n += len(named)
	}
	return n
}

func (s *Store) names(kind Kind) []string { return slices.Sorted(maps.Keys(s.trees[kind])) }
