package bmc

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

const teamStoreVersion = 1

// A teamLine is the stored format: one line of one writer's file.
type teamLine struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	User    string    `json:"user"`
	// BMCs has the values that the line adds, by address.
	BMCs map[string]string `json:"bmcs,omitempty"`
	// Forget names the values that the line takes back. Since it names them, the order of the
	// lines does not matter, and neither do the clocks of their machines.
	Forget []teamValue `json:"forget,omitempty"`
}

// A teamValue is what one line says of one BMC.
type teamValue struct {
	Address string `json:"bmc"`
	Value   string `json:"value"`
	// Line is the id of that line. It is empty for a value from a private file.
	Line string `json:"line,omitempty"`
}

// A teamEntry is a value with its origin.
type teamEntry struct {
	teamValue
	author string
	time   time.Time
}

// A teamStore keeps texts for BMC addresses in a directory of the team. Each writer appends to
// its own file, so an address may have several values.
type teamStore struct {
	dir      *statefile.Shared
	operator string

	mu sync.Mutex
	// offsets say how much of each file has been read.
	offsets map[string]int64
	entries map[string][]teamEntry // by address
	// forgotten has each value that was taken back, both with its Line and without.
	forgotten map[teamValue]bool
	// readErr says why the last reload missed some of the files, or all.
	readErr error
}

func newTeamStore(dir *statefile.Shared, operator string) *teamStore {
	s := &teamStore{dir: dir, operator: operator}
	s.reset()
	return s
}

func (s *teamStore) reset() {
	s.offsets = map[string]int64{}
	s.entries = map[string][]teamEntry{}
	s.forgotten = map[teamValue]bool{}
}

// lookUp returns the entries of an address that are not forgotten. If the error is not nil, there
// may be more.
func (s *teamStore) lookUp(address string) ([]teamEntry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := slices.DeleteFunc(slices.Clone(s.entries[address]), func(e teamEntry) bool { return s.forgotten[e.teamValue] })
	return entries, s.readErr
}

// hasForgotten reports whether someone has ever taken back this value of an address.
func (s *teamStore) hasForgotten(address, value string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.forgotten[teamValue{Address: address, Value: value}]
}

// addresses returns all that have ever had a value.
func (s *teamStore) addresses() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.entries))
}

// reload reads what has been added to the files. It keeps its error for lookUp too.
func (s *teamStore) reload(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readErr = s.readFiles(context.WithoutCancel(ctx)) // other calls rely on it, and the wait is bounded
	return s.readErr
}

func (s *teamStore) readFiles(ctx context.Context) error {
	files, err := s.dir.List(ctx)
	if err != nil {
		return err
	}
	sizes := map[string]int64{}
	for _, file := range files {
		sizes[file.Name] = file.Size
	}
	for name, offset := range s.offsets {
		if sizes[name] < offset {
			s.reset() // someone has removed or shortened a file
			break
		}
	}
	var problems []error
	for _, file := range files {
		if !strings.HasSuffix(file.Name, statefile.AppendSuffix) {
			continue
		}
		// On NFS only opening a file tells its true size. One that looks empty may also be so
		// new that the group cannot read it yet.
		if err := s.readFile(ctx, file.Name); err != nil && file.Size > 0 {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// readFile takes in the finished lines that a file has gained.
func (s *teamStore) readFile(ctx context.Context, name string) error {
	file, err := s.dir.Open(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	if file.Size > statefile.MaxSharedRead {
		return fmt.Errorf("%s has %d bytes, and at most %d are read", s.dir.Path(name), file.Size, statefile.MaxSharedRead)
	}
	offset := min(s.offsets[name], file.Size)
	added, err := io.ReadAll(io.NewSectionReader(file, offset, file.Size-offset))
	if err != nil {
		return err
	}
	for text := range bytes.Lines(added[:bytes.LastIndexByte(added, '\n')+1]) {
		if err := s.addLine(file.SharedFile, text); err != nil {
			return err
		}
		s.offsets[name] += int64(len(text))
	}
	return nil
}

func (s *teamStore) addLine(file statefile.SharedFile, text []byte) error {
	var line teamLine
	// The version is decoded even if a later format has other types in the rest.
	err := json.Unmarshal(bytes.TrimLeft(text, "\x00"), &line)
	if line.Version > teamStoreVersion {
		return fault.Errorf(fault.Usage,
			"%s has version %d, and this clusterctl knows only version %d; use the newer one that wrote it",
			s.dir.Path(file.Name), line.Version, teamStoreVersion)
	}
	if err != nil || line.ID == "" {
		return nil // a crash or a full disk cut the line short, so nothing has relied on it
	}
	s.takeIn(line, file.Author(line.User))
	return nil
}

func (s *teamStore) takeIn(line teamLine, author string) {
	for address, value := range line.BMCs {
		entry := teamEntry{teamValue: teamValue{Address: address, Value: value, Line: line.ID}, author: author, time: line.Time}
		s.entries[address] = append(s.entries[address], entry)
	}
	for _, value := range line.Forget {
		s.forgotten[value] = true
		s.forgotten[teamValue{Address: value.Address, Value: value.Value}] = true
	}
}

// write stores a line, and then reads what it and the other writers have added.
func (s *teamStore) write(ctx context.Context, line teamLine) error {
	line.Version = teamStoreVersion
	line.ID = rand.Text()[:16]
	line.Time = time.Now().UTC()
	line.User = s.operator
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	if err := s.dir.Append(context.WithoutCancel(ctx), text); err != nil {
		return err
	}
	if s.reload(ctx) == nil {
		return nil
	}
	// The line counts even if it could not be read back. Taking it in twice does no harm.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.takeIn(line, s.operator)
	return nil
}
