package provision

import "github.com/clusterctl/clusterctl/provision/internal/journal"

// partNames returns the names of the stages that begin a part. See [Stage.When].
func partNames(stages []Stage) []string {
	var names []string
	for _, stage := range stages {
		if stage.When != nil {
			names = append(names, stage.Name)
		}
	}
	return names
}

// only returns one part as a workflow of its own, which shares its steps and their limits with p.
func (p *preparedWorkflow) only(part journal.Part) *preparedWorkflow {
	return &preparedWorkflow{
		nodes:           p.nodes,
		stages:          p.stages[part.From:part.To],
		steps:           p.steps[part.From:part.To],
		slots:           p.slots[part.From:part.To],
		pointOfNoReturn: part.PointOfNoReturn - part.From,
	}
}
