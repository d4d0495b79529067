package groups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/slurm"
)

// This file has the sources job, user, reservation and feature. They keep no answer, since a
// change must not act on the nodes that a job had a minute ago.

// unknownInSlurm is [nodeset.ErrUnknownGroup], with advice from the answer that Slurm has just given.
type unknownInSlurm struct{ advice string }

func (e unknownInSlurm) Error() string { return nodeset.ErrUnknownGroup.Error() + e.advice }

func (unknownInSlurm) Unwrap() error { return nodeset.ErrUnknownGroup }

// A table holds the nodes of each group of a source.
type table map[string]*nodeset.Builder

func (t table) add(group string, nodes nodeset.Set) {
	if t[group] == nil {
		t[group] = &nodeset.Builder{}
	}
	t[group].AddSet(nodes)
}

// A tableSource gets all its groups with one question.
type tableSource func(context.Context) (table, error)

func (read tableSource) Resolve(ctx context.Context, group string) (string, error) {
	t, err := read(ctx)
	if err != nil {
		return "", err
	}
	if t[group] == nil {
		return "", unknownInSlurm{advice: config.Suggest(group, slices.Sorted(maps.Keys(t)))}
	}
	return t[group].Set().String(), nil
}

func (read tableSource) Groups(ctx context.Context) ([]Group, error) {
	t, err := read(ctx)
	var groups []Group
	for name, members := range t {
		groups = append(groups, Group{Name: name, Nodes: members.Set()})
	}
	return groups, err
}

func (read tableSource) All(ctx context.Context) (string, error) { return AllOf(ctx, read) }

func (read tableSource) List(ctx context.Context) ([]string, error) { return NamesOf(ctx, read) }

// AllOf answers [Source.All] with the union of a source's groups.
func AllOf(ctx context.Context, source Enumerator) (string, error) {
	groups, err := source.Groups(ctx)
	var all nodeset.Builder
	for _, group := range groups {
		all.AddSet(group.Nodes)
	}
	return all.Set().String(), err
}

// NamesOf answers [Source.List] with the names of a source's groups.
func NamesOf(ctx context.Context, source Enumerator) ([]string, error) {
	groups, err := source.Groups(ctx)
	var names []string
	for _, group := range groups {
		names = append(names, group.Name)
	}
	return names, err
}

func (s slurmNodes) byFeature(ctx context.Context) (table, error) {
	nodes, err := s.client.Nodes(ctx, slurm.NodeFilter{})
	t := table{}
	for _, n := range nodes {
		node := nodeset.OfValid(n.Name)
		for _, feature := range n.Features {
			t.add(feature, node)
		}
	}
	return t, err
}

func (s slurmNodes) byReservation(ctx context.Context) (table, error) {
	reservations, err := s.client.Reservations(ctx)
	t := table{}
	for _, r := range reservations {
		t.add(r.Name, r.Nodes)
	}
	return t, err
}

// byJobs returns a source that sorts the nodes of the queue's jobs by a key.
func (s slurmNodes) byJobs(key func(slurm.Job) string) tableSource {
	return func(ctx context.Context) (table, error) {
		if err := s.checkJobsVisible(ctx); err != nil {
			return nil, err
		}
		jobs, err := s.client.Jobs(ctx, slurm.JobFilter{})
		t := table{}
		for _, j := range jobs {
			if !j.Nodes.IsEmpty() {
				t.add(key(j), j.Nodes)
			}
		}
		return t, err
	}
}

// checkJobsVisible refuses an account that sees only its own jobs. To such an account,
// @compute!@user:ada would spare no node.
func (s slurmNodes) checkJobsVisible(ctx context.Context) error {
	hidden, err := s.client.HidesJobs(ctx)
	if hidden {
		return fault.Wrap(fault.Usage, slurm.ErrPrivate)
	}
	return err
}

// userSource has the nodes on which each user has jobs. A user without jobs has no nodes, and one
// that the host does not know is an error.
type userSource struct {
	tableSource
	slurm slurmNodes
}

func newUserSource(s slurmNodes) userSource {
	return userSource{tableSource: s.byJobs(func(j slurm.Job) string { return j.User }), slurm: s}
}

func (s userSource) Resolve(ctx context.Context, user string) (string, error) {
	jobs, err := s.slurm.client.Jobs(ctx, slurm.JobFilter{Users: []string{user}})
	if err == nil && len(jobs) == 0 {
		err = s.slurm.checkJobsVisible(ctx)
	}
	return jobs.Nodes().String(), err
}

// jobSource has the nodes of each job.
type jobSource struct {
	tableSource
	slurm slurmNodes
	note  func(string)
}

func newJobSource(s slurmNodes, note func(string)) jobSource {
	return jobSource{tableSource: s.byJobs(func(j slurm.Job) string { return j.ID }), slurm: s, note: note}
}

func (s jobSource) Resolve(ctx context.Context, id string) (string, error) {
	nodes, ended, err := s.slurm.client.NodesOfJob(ctx, id)
	switch {
	case errors.Is(err, slurm.ErrUnknownJob):
		if err := s.slurm.checkJobsVisible(ctx); err != nil {
			return "", err
		}
		return "", unknownInSlurm{advice: "; Slurm has no job " + id + "; check the ID"}
	case err != nil:
		return "", err
	case nodes.IsEmpty():
		s.note(fmt.Sprintf("job %s has not started, so it has no nodes", id))
	case ended:
		s.note(fmt.Sprintf("job %s has ended, and the nodes that it had may have other jobs now", id))
	}
	return nodes.String(), nil
}
