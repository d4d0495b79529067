package bmc

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A BIOSRequest says which values BIOS attributes are to have. Exactly one field must be set.
type BIOSRequest struct {
	// Attributes are names and values as a person types them. Each value is sent in the type
	// that its attribute has. A password is refused, since a preview shows the values.
	Attributes []Setting
	// Like names a node whose current values are copied. Passwords and values that identify
	// a machine are left out, as is what another BIOS does not take.
	Like string
}

func (r BIOSRequest) check() error {
	if (len(r.Attributes) == 0) == (r.Like == "") {
		return fault.Errorf(fault.Usage, "give either BIOS attributes or a node to copy them from")
	}
	if slices.ContainsFunc(r.Attributes, func(s Setting) bool { return s.Name == "" }) {
		return fault.Errorf(fault.Usage, "a BIOS attribute has no name")
	}
	return nil
}

// PlanBIOS plans to write BIOS attributes over Redfish. They wait in each BMC's settings resource
// for the node's next start, and nothing is restarted.
//
// Planning reads the BMCs, in a dry run too. A name or a value that any node does not take refuses
// the whole change. A node that cannot be read fails alone. Each result lists what was sent and
// read back, and is empty if nothing differed.
func (c *Client) PlanBIOS(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
	r BIOSRequest,
) (*change.Plan[fanout.Results[[]BIOSChange]], error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	run := &biosRun{request: r, gate: g}
	return planChange(ctx, c, g, nodes, changeSpec[[]BIOSChange]{
		verb:        "change the BIOS settings of",
		redfishOnly: true,
		survey:      run.survey,
		op:          run.apply,
	})
}

// A biosRun is a change of BIOS settings, from its preview to its end.
type biosRun struct {
	request BIOSRequest
	gate    change.Gate
	// model is nil unless the request names one.
	model *biosModel
	// edits are what the preview has shown, by node.
	edits map[string]fanout.Result[biosEdit]
}

// A biosEdit is what one node is to be sent.
type biosEdit struct {
	values map[string]json.RawMessage
	// changes describe the values, by name.
	changes []BIOSChange
	// own and unfit name the differences from a model that are left out: those that identify a
	// machine, and those that this BIOS does not take.
	own, unfit []string
	// noRegistry says that only names and types could be checked.
	noRegistry bool
	// otherProduct says that the node is not the same product as the model.
	otherProduct bool
	// refusal says why the request does not suit this BIOS.
	refusal error
}

// survey reads every node, and settles what it is to be sent.
func (r *biosRun) survey(ctx context.Context, f *fleet) (findings, error) {
	if r.request.Like != "" {
		var err error
		r.model, err = f.client.readBIOSModel(ctx, r.gate, r.request.Like)
		if err != nil {
			return findings{}, err
		}
	}
	edits := runAll(ctx, f, fanout.Options{Name: "BIOS settings"}, overRedfish(r.examine))
	if ctx.Err() != nil {
		return findings{}, ctx.Err()
	}
	if err := checkBIOSEdits(f, edits); err != nil {
		return findings{}, err
	}
	r.edits = make(map[string]fanout.Result[biosEdit], len(edits))
	for _, edit := range edits {
		r.edits[edit.Node] = edit
	}
	return r.describe(f, edits), nil
}

// checkBIOSEdits refuses the change if the request does not suit some node, or if no node was read.
func checkBIOSEdits(f *fleet, edits fanout.Results[biosEdit]) error {
	noneWasRead := edits.Failed().Len() == len(edits)
	judged := &fleet{client: f.client, nodes: f.nodes}
	for _, edit := range edits {
		err := edit.Value.refusal
		if noneWasRead {
			err = edit.Err
		}
		judged.bmcs = append(judged.bmcs, fanout.Result[*BMC]{Node: edit.Node, Err: err})
	}
	return judged.checkUsable()
}

// examine reads one node, and compares it with the request.
func (r *biosRun) examine(d *redfishDriver, ctx context.Context) (biosEdit, error) {
	if r.model != nil && r.model.node == d.bmc.node {
		return biosEdit{}, nil
	}
	state, err := d.biosWithPending(ctx)
	if err != nil {
		return biosEdit{}, err
	}
	if r.isMetBy(state) {
		return biosEdit{}, nil // which saves the registry, of up to a megabyte
	}
	// Each node's own registry is read, since what is read-only there depends on the node's settings.
	registry, err := d.conn.Registry(ctx, state.current)
	if err != nil {
		return biosEdit{}, err
	}
	rules := newBIOSRules(state.current.Attributes, registry)

	var edit biosEdit
	if r.model != nil {
		edit = r.model.edit(state, rules)
		edit.otherProduct = state.system.Model != r.model.state.system.Model
	} else {
		edit.values, err = encodeAttributes(r.request.Attributes, state, rules)
		if err != nil {
			return biosEdit{refusal: fault.Wrap(fault.Usage, err)}, nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(edit.values)) {
		edit.changes = append(edit.changes, state.change(name, edit.values[name]))
	}
	edit.noRegistry = len(edit.values) > 0 && len(registry.Attributes) == 0
	return edit, nil
}

// isMetBy reports whether a node plainly needs nothing.
func (r *biosRun) isMetBy(state biosState) bool {
	if r.model != nil {
		return len(r.model.differences(state)) == 0
	}
	return !slices.ContainsFunc(r.request.Attributes, func(s Setting) bool {
		next := state.next(s.Name)
		return isNull(next) || isSecret(s.Name) || attributeText(next) != s.Value
	})
}

// encodeAttributes checks typed attributes, and returns those that differ from the node's next values.
func encodeAttributes(attributes []Setting, state biosState, rules biosRules) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	for _, attribute := range attributes {
		name, err := rules.resolve(attribute.Name)
		if err != nil {
			return nil, err
		}
		if rules.holdsSecret(name) {
			return nil, fmt.Errorf("%s holds a secret, which a preview and the audit log would show; use the BMC's own means", name)
		}
		value, err := rules.encode(name, attribute.Value)
		if err != nil {
			return nil, err
		}
		if earlier, repeated := values[name]; repeated && attributeText(earlier) != attributeText(value) {
			return nil, fmt.Errorf("%s is given two values", name)
		}
		values[name] = value
	}
	maps.DeleteFunc(values, state.willBe)

	isChanging := func(name string) bool {
		return values[name] != nil || !state.willBe(name, state.current.Attributes[name])
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := rules.checkWritable(name, isChanging); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// apply sends a node what the preview has shown for it, as far as that still differs.
func (r *biosRun) apply(ctx context.Context, c *call) ([]BIOSChange, error) {
	edit := r.edits[c.node]
	if edit.Err != nil {
		return nil, notSent(edit.Err)
	}
	if len(edit.Value.values) == 0 {
		return nil, nil
	}
	write := func(d *redfishDriver, ctx context.Context) ([]BIOSChange, error) {
		return d.writeBIOS(ctx, maps.Clone(edit.Value.values))
	}
	return overRedfish(write)(ctx, c)
}

func (d *redfishDriver) writeBIOS(ctx context.Context, values map[string]json.RawMessage) ([]BIOSChange, error) {
	before, err := d.biosWithPending(ctx)
	if err != nil {
		return nil, notSent(err)
	}
	maps.DeleteFunc(values, before.willBe)
	if len(values) == 0 {
		return nil, nil
	}
	err = d.conn.WriteBIOS(ctx, before.current, before.pending, values)
	if err := proveWrite(ctx, "the settings", err, d.biosProof(before, values)); err != nil {
		return nil, err
	}
	var changes []BIOSChange
	for _, name := range slices.Sorted(maps.Keys(values)) {
		changes = append(changes, before.change(name, values[name]))
	}
	return changes, nil
}

// biosProof wants the new values, and also those that were waiting before. Some firmware drops these.
func (d *redfishDriver) biosProof(before biosState, values map[string]json.RawMessage) proof {
	return func(ctx context.Context) (string, error) {
		after, err := d.biosWithPending(ctx)
		if err != nil {
			return "", err
		}
		var mismatches []string
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if !after.willBe(name, values[name]) {
				mismatches = append(mismatches, fmt.Sprintf("%s reads %q", name, attributeText(after.next(name))))
			}
		}
		for _, earlier := range before.pendingChanges() {
			name := earlier.Name
			if values[name] == nil && !isSecret(name) && !after.willBe(name, before.next(name)) {
				mismatches = append(mismatches, fmt.Sprintf("%s=%s no longer waits", name, earlier.Next))
			}
		}
		return strings.Join(mismatches, ", and "), nil
	}
}
