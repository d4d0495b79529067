package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/groups"
)

// savedSetVersion is the version of the stored format.
const savedSetVersion = 1

// ErrSetExists marks the refusal to replace a saved set.
var ErrSetExists = errors.New("a set of that name is saved already")

var savedSetName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// A savedSet is the stored form of @saved:NAME. The name is that of its file.
type savedSet struct {
	Version int         `json:"v"`
	Nodes   nodeset.Set `json:"nodes"`
	// User is the writer's own word. Reading replaces it by the file's author.
	User string    `json:"user"`
	Time time.Time `json:"time"`
	Note string    `json:"note,omitempty"`
}

// describe words a set for a message.
func (s savedSet) describe() string {
	return fmt.Sprintf("%q, saved by %s at %s", s.Nodes, s.User, s.Time.Local().Format(time.DateTime))
}

// SaveSet stores nodes as @saved:NAME, for this cluster. With team.dir the set is the team's,
// and otherwise it is private. Unless replace is set, a name that is taken gives [ErrSetExists],
// and of two who save one name at once only one succeeds. A dry run only makes the checks.
func (c *Cluster) SaveSet(ctx context.Context, name string, nodes nodeset.Set, replace bool) error {
	if err := c.checkSavedSetChange(name); err != nil {
		return err
	}
	if c.groups().HidesSaved() {
		return usagef("the site has a group source named saved, so @saved:%s would not find this set; rename that source", name)
	}
	if nodes.Len() > MaxNodes {
		return usagef("%d nodes are selected, and at most %d can be saved; check the ranges", nodes.Len(), MaxNodes)
	}
	if err := c.checkHostNames(nodes); err != nil {
		return err
	}
	data, err := json.Marshal(savedSet{
		Version: savedSetVersion,
		Nodes:   nodes,
		User:    c.Operator(),
		Time:    time.Now().UTC(),
		Note:    c.options.ChangeNote,
	})
	if err != nil {
		return err
	}
	stores := c.setStores()
	copies, err := findCopies(ctx, stores, name)
	if err != nil {
		return err
	}
	if len(copies) > 0 && !replace {
		return setExists(name, copies[0].describe())
	}
	if c.options.DryRun {
		return nil
	}

	err = stores[0].write(ctx, name, append(data, '\n'), replace)
	if errors.Is(err, fs.ErrExist) {
		return setExists(name, "saved a moment ago")
	}
	if err != nil {
		return fmt.Errorf("saving @saved:%s: %w", name, err)
	}
	for _, old := range copies {
		c.options.Note(fmt.Sprintf("@saved:%s was %s", name, old.describe()))
		if old.store != stores[0] {
			err = old.store.remove(ctx, name) // a private set must not contradict the team's
		}
	}
	return err
}

func setExists(name, description string) error {
	return fault.Mark(usagef("@saved:%s exists (%s); choose another name", name, description), ErrSetExists)
}

// ForgetSet removes @saved:NAME, and returns the nodes that it had. If there is a private set
// beside the team's, it removes only the private one. A dry run removes nothing.
func (c *Cluster) ForgetSet(ctx context.Context, name string) (nodeset.Set, error) {
	if err := c.checkSavedSetChange(name); err != nil {
		return nodeset.Set{}, err
	}
	copies, err := findCopies(ctx, c.setStores(), name)
	if err != nil {
		return nodeset.Set{}, err
	}
	if len(copies) == 0 {
		return nodeset.Set{}, usagef("no set is saved as %q; see: clusterctl node groups --source saved", name)
	}
	if len(copies) > 1 {
		c.options.Note(fmt.Sprintf("this is your private @saved:%s; the team's stays, until it is forgotten too", name))
	}
	last := copies[len(copies)-1]
	if c.options.DryRun {
		return last.Nodes, nil
	}
	return last.Nodes, last.store.remove(ctx, name)
}

func (c *Cluster) checkSavedSetChange(name string) error {
	switch {
	case c.options.Restricted:
		return fault.Mark(usagef("refused: saved sets can only be read here"), fault.ErrForbidden)
	case !savedSetName.MatchString(name):
		return usagef("%q cannot name a saved set; use up to 64 letters, digits, dots, hyphens and underscores, "+
			"and start with a letter or a digit", fault.Excerpt(name, 80))
	case len(c.setStores()) == 0:
		return usagef("there is nowhere to keep sets, since neither HOME nor XDG_STATE_HOME is set")
	}
	return nil
}

// A savedCopy is what one store has under a name.
type savedCopy struct {
	savedSet
	store setStore
	// damage says why the file cannot be read as a set.
	damage error
}

func (c savedCopy) describe() string {
	if c.damage != nil {
		return "unreadable: " + c.damage.Error()
	}
	return c.savedSet.describe()
}

// findCopies returns what each of the stores has under a name. A damaged file is a copy too, so
// that it can be replaced or forgotten.
func findCopies(ctx context.Context, stores []setStore, name string) ([]savedCopy, error) {
	var copies []savedCopy
	for _, store := range stores {
		set, err := store.read(ctx, name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case isStoreFailure(ctx, err):
			return nil, fmt.Errorf("the saved sets cannot be read: %w", err)
		default:
			copies = append(copies, savedCopy{savedSet: set, store: store, damage: err})
		}
	}
	return copies, nil
}

// savedSource is the group source behind @saved.
type savedSource struct{ cluster *Cluster }

func (s savedSource) Resolve(ctx context.Context, name string) (string, error) {
	set, err := s.find(ctx, s.cluster.setStores(), name)
	return set.Nodes.String(), err
}

// find returns the set of a name. If the team's directory fails, a private set will do.
func (s savedSource) find(ctx context.Context, stores []setStore, name string) (savedSet, error) {
	if !savedSetName.MatchString(name) {
		return savedSet{}, nodeset.ErrUnknownGroup
	}
	copies, err := findCopies(ctx, stores, name)
	if err != nil && len(stores) > 1 {
		copies, _ = findCopies(ctx, stores[1:], name) // the team's error says more
		if len(copies) > 0 {
			err = s.cluster.goOnWithoutTeam(err, "only your private saved sets are used")
		}
	}
	if err != nil {
		return savedSet{}, err
	}
	if len(copies) == 0 {
		return savedSet{}, nodeset.ErrUnknownGroup
	}
	for _, each := range copies {
		if each.damage != nil {
			return savedSet{}, fault.Wrap(fault.Usage, each.damage)
		}
		if !each.Nodes.Equal(copies[0].Nodes) {
			return savedSet{}, usagef("the team's set %s is %s, but your private one is %s; forget yours, or save the set anew",
				name, copies[0].describe(), each.describe())
		}
	}
	return copies[0].savedSet, nil
}

// Groups returns all sets that can be read, with the errors of the others.
func (s savedSource) Groups(ctx context.Context) ([]groups.Group, error) {
	names, stores, err := s.names(ctx)
	errs := []error{err}
	var found []groups.Group
	for _, name := range names {
		set, err := s.find(ctx, stores, name)
		if err == nil {
			found = append(found, groups.Group{Name: name, Nodes: set.Nodes, SavedBy: set.User, SavedAt: set.Time, Note: set.Note})
		} else if !errors.Is(err, nodeset.ErrUnknownGroup) { // it was forgotten meanwhile
			errs = append(errs, err)
		}
	}
	return found, errors.Join(errs...)
}

// names returns the names of the sets, and the stores that could be listed.
func (s savedSource) names(ctx context.Context) (names []string, listed []setStore, err error) {
	seen := map[string]bool{}
	for _, store := range s.cluster.setStores() {
		files, listErr := store.files(ctx)
		if listErr != nil {
			err = errors.Join(err, listErr)
			continue
		}
		listed = append(listed, store)
		for _, file := range files {
			if name, isSet := setNameOf(file); isSet {
				seen[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(seen)), listed, err
}

func (s savedSource) All(ctx context.Context) (string, error) { return groups.AllOf(ctx, s) }

func (s savedSource) List(ctx context.Context) ([]string, error) {
	names, _, err := s.names(ctx)
	return names, err
}
