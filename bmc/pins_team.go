package bmc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

var errPinsDiffer = errors.New("the BMC has pins that differ")

// teamPins is the [pinStore] of a team. A BMC's pin may be the team's or a private one, and
// all that exist must agree.
type teamPins struct {
	team    *teamStore
	private *store
	// copied has the team's pins as they were last read. It counts for a BMC whose pin cannot be found there.
	copied   *store
	readOnly bool

	note           func(string)
	unreadableNote sync.Once
	unwritableNote sync.Once

	// writing is held during a write. The next write saves all that was put meanwhile.
	writing sync.Mutex

	mu sync.Mutex
	// unsaved are the new pins that nobody has tried to store yet.
	unsaved map[string]string
	// unshared are the new pins that the team's directory did not take.
	unshared map[string]string
	// confirmed are the pins that BMCs have shown since the last tidy.
	confirmed map[string]string
}

func newPinStore(o Options) pinStore {
	private := newStore(o.Redfish.PinFile, "pins", o.Redfish.ReadOnly)
	team := o.Redfish.Team
	if team.Dir == nil {
		return private
	}
	p := &teamPins{
		team:      newTeamStore(team.Dir.Sub("bmc-pins"), team.Operator),
		private:   private,
		copied:    newStore(team.PinCopyFile, "pins", o.Redfish.ReadOnly),
		readOnly:  o.Redfish.ReadOnly,
		note:      o.Note,
		unsaved:   map[string]string{},
		unshared:  map[string]string{},
		confirmed: map[string]string{},
	}
	// A directory that hangs must not use up the time of a handshake. An error shows when a pin is needed.
	_ = p.team.reload(context.Background())
	return p
}

// get returns the pin on which all agree, or "". If they do not, the error is errPinsDiffer.
func (p *teamPins) get(address string) (string, error) {
	pins, err := p.allPins(address)
	if err != nil || len(pins) == 0 {
		return "", err
	}
	if !slices.ContainsFunc(pins, func(e teamEntry) bool { return e.Value != pins[0].Value }) {
		return pins[0].Value, nil
	}
	var texts []string
	for _, pin := range pins {
		texts = append(texts, fmt.Sprintf("%s (%s)", fault.Excerpt(pin.Value, 120), pin.author))
	}
	return "", fmt.Errorf("%w: %s", errPinsDiffer, strings.Join(texts, ", and "))
}

// allPins returns the pins of an address from every source.
func (p *teamPins) allPins(address string) ([]teamEntry, error) {
	// A pin that is being saved moves from memory to a file, so memory is looked at first.
	p.mu.Lock()
	own := []string{p.unsaved[address], p.unshared[address]}
	p.mu.Unlock()
	pins, readErr := p.team.lookUp(address)
	if err := p.goOnWithoutTeam(readErr); err != nil {
		return nil, err
	}
	add := func(pin, origin string) {
		if pin != "" {
			pins = append(pins, teamEntry{teamValue: teamValue{Address: address, Value: pin}, author: origin})
		}
	}
	// The empty mount point of a file system can be read without an error, so only a forget ends the copy.
	if len(pins) == 0 {
		copied, err := p.unlessForgotten(p.copied, address)
		if err != nil {
			return nil, err
		}
		add(copied, "your copy of the team's")
	}
	private, err := p.unlessForgotten(p.private, address)
	add(private, "your private one")
	for _, pin := range own {
		add(pin, "seen just now")
	}
	return pins, err
}

// unlessForgotten returns the pin of a private file, unless the team has forgotten that very
// fingerprint. So one person's forget holds for all.
func (p *teamPins) unlessForgotten(file *store, address string) (string, error) {
	pin, err := file.get(address)
	if err != nil || p.team.hasForgotten(address, pin) {
		return "", err
	}
	return pin, nil
}

// goOnWithoutTeam returns an error of reading if it is a refusal, and otherwise notes it.
func (p *teamPins) goOnWithoutTeam(readErr error) error {
	if readErr == nil || fault.Of(readErr) == fault.Usage {
		return readErr
	}
	p.unreadableNote.Do(func() {
		p.note(fmt.Sprintf("going by your last copy of the team's BMC pins, since not all can be read: %v", readErr))
	})
	return nil
}

func (p *teamPins) getAfresh(address string) (string, error) {
	if err := p.reload(); err != nil {
		return "", err
	}
	return p.get(address)
}

func (p *teamPins) reload() error {
	readErr := p.team.reload(context.Background())
	if readErr != nil {
		_ = p.copied.reload() // get reports a damaged copy, if it needs the copy
	}
	return errors.Join(p.goOnWithoutTeam(readErr), p.private.reload())
}

func (p *teamPins) put(address, pin string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unsaved[address] = pin
}

func (p *teamPins) confirm(address, pin string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.confirmed[address] = pin
}

// saveKey stores all new pins, unless another goroutine has stored that of the address already.
func (p *teamPins) saveKey(ctx context.Context, address string) error {
	if p.readOnly {
		return nil
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	p.mu.Lock()
	pins := maps.Clone(p.unsaved)
	p.mu.Unlock()
	if pins[address] == "" {
		return nil
	}

	// A colleague may have pinned one of them meanwhile, and the first pin holds.
	_ = p.team.reload(ctx) // get reports the error
	added := p.lackedByTeam(pins)
	err := p.share(ctx, added)
	p.mu.Lock()
	maps.DeleteFunc(p.unsaved, func(address, _ string) bool { return pins[address] != "" })
	if err != nil {
		maps.Copy(p.unshared, added)
	}
	p.mu.Unlock()
	if err == nil || fault.Of(err) == fault.Usage {
		return err
	}
	p.unwritableNote.Do(func() {
		p.note(fmt.Sprintf("new BMC pins are stored privately, since the team's directory cannot be used: %v", err))
	})
	return p.savePrivately(ctx, added)
}

// lackedByTeam returns those of the pins whose addresses have none of the team's.
func (p *teamPins) lackedByTeam(pins map[string]string) map[string]string {
	lacked := map[string]string{}
	for address, pin := range pins {
		if entries, _ := p.team.lookUp(address); len(entries) == 0 {
			lacked[address] = pin
		}
	}
	return lacked
}

func (p *teamPins) share(ctx context.Context, pins map[string]string) error {
	if len(pins) == 0 {
		return nil
	}
	return p.team.write(ctx, teamLine{BMCs: pins})
}

func (p *teamPins) savePrivately(ctx context.Context, pins map[string]string) error {
	var forgotten []string
	for address := range pins {
		if old, _ := p.private.get(address); old != "" && p.team.hasForgotten(address, old) {
			forgotten = append(forgotten, address)
		}
	}
	if len(forgotten) > 0 {
		_, _ = p.private.remove(ctx, forgotten) // if the file cannot be written, saving says so
	}
	var anyAddress string
	for address, pin := range pins {
		p.private.put(address, pin)
		anyAddress = address
	}
	return p.private.saveKey(ctx, anyAddress) // it saves all that was put
}

// save tries again to store the pins that could be stored nowhere.
func (p *teamPins) save(ctx context.Context, rule conflictRule) error {
	return p.private.save(ctx, rule)
}

// tidy gives the team the private pins that have proved right, and brings the copy up to date.
// Whatever fails here is tried again by the next command.
func (p *teamPins) tidy(ctx context.Context) {
	if p.readOnly {
		return
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	p.private.tidy(ctx)
	p.mu.Lock()
	confirmed := p.confirmed
	p.confirmed = map[string]string{}
	p.mu.Unlock()
	if len(confirmed) == 0 {
		return
	}
	if len(p.lackedByTeam(confirmed)) > 0 && p.team.reload(ctx) == nil {
		maps.DeleteFunc(confirmed, p.team.hasForgotten)
		_ = p.share(ctx, p.lackedByTeam(confirmed))
	}

	p.dropForgotten(ctx)
	for _, address := range p.team.addresses() {
		entries, _ := p.team.lookUp(address)
		copied, _ := p.copied.get(address)
		if len(entries) > 0 && !slices.ContainsFunc(entries, func(e teamEntry) bool { return e.Value == copied }) {
			p.copied.put(address, entries[0].Value)
		}
	}
	_ = p.copied.save(ctx, replaceStored)
}

// dropForgotten takes the pins that the team has forgotten out of the private file. They would count
// again while the team's directory is away, and contradict the copy when a rescue needs the BMC.
func (p *teamPins) dropForgotten(ctx context.Context) {
	var forgotten []string
	for _, address := range p.team.addresses() {
		pin, _ := p.private.get(address)
		entries, _ := p.team.lookUp(address)
		isPinnedAgain := slices.ContainsFunc(entries, func(e teamEntry) bool { return e.Value == pin })
		if pin != "" && !isPinnedAgain && p.team.hasForgotten(address, pin) {
			forgotten = append(forgotten, address)
		}
	}
	_ = removeIfPresent(ctx, p.private, forgotten)
}

// remove forgets all pins of the addresses, for the whole team, and returns them.
func (p *teamPins) remove(ctx context.Context, addresses []string) (map[string]string, error) {
	p.writing.Lock()
	defer p.writing.Unlock()
	if err := p.reload(); err != nil {
		return nil, err
	}
	var line teamLine
	removed := map[string]string{}
	for _, address := range addresses {
		pins, err := p.allPins(address)
		if err != nil {
			return nil, err
		}
		var values []string
		for _, pin := range pins {
			line.Forget = append(line.Forget, pin.teamValue)
			values = append(values, pin.Value)
		}
		slices.Sort(values)
		removed[address] = strings.Join(slices.Compact(values), " ")
	}
	if err := p.forgetForTeam(ctx, line); err != nil {
		return nil, err
	}

	p.mu.Lock()
	for _, address := range addresses {
		delete(p.unsaved, address)
		delete(p.unshared, address)
		delete(p.confirmed, address)
	}
	p.mu.Unlock()
	return removed, errors.Join(removeIfPresent(ctx, p.private, addresses), removeIfPresent(ctx, p.copied, addresses))
}

// forgetForTeam stores the line. It may fail with a mere note if that leaves this account no pin.
func (p *teamPins) forgetForTeam(ctx context.Context, line teamLine) error {
	if p.readOnly || len(line.Forget) == 0 {
		return nil
	}
	err := p.team.write(ctx, line)
	if err == nil {
		return nil
	}
	if slices.ContainsFunc(line.Forget, func(v teamValue) bool { return v.Line != "" }) {
		return fmt.Errorf("the team's pins stay, since its directory cannot be written: %w", err)
	}
	p.note(fmt.Sprintf("the pins are forgotten only for you, since the team's directory cannot be used: %v", err))
	return nil
}

// removeIfPresent spares a file that has none of the addresses, which may not exist or be writable.
func removeIfPresent(ctx context.Context, file *store, addresses []string) error {
	isPresent := func(address string) bool {
		value, _ := file.get(address) // what cannot be read cannot count either
		return value != ""
	}
	if !slices.ContainsFunc(addresses, isPresent) {
		return nil
	}
	_, err := file.remove(ctx, addresses)
	return err
}

func (p *teamPins) place() string { return p.team.dir.Path() }
