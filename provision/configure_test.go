package provision_test

import (
	"context"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

// cannedAnsible lists one play for n1 and n2, and answers every run in the same way.
type cannedAnsible struct {
	output string
	exit   int
	limits []string
}

func (a *cannedAnsible) Run(_ context.Context, _ transport.Target, c transport.Command) (int, error) {
	switch {
	case !slices.Contains(c.Argv, "--limit"): // the search for the program
		return 0, nil
	case slices.Contains(c.Argv, "--list-hosts"):
		_, err := io.WriteString(c.Stdout, "  play #1 (all): all\tTAGS: []\n    hosts (2):\n      n1\n      n2\n")
		return 0, err
	}
	a.limits = append(a.limits, c.Argv[len(c.Argv)-1])
	_, err := io.WriteString(c.Stdout, a.output)
	return a.exit, err
}

// configureOnly returns a workflow in which, as after a reset, one node's failure stops no other.
func configureOnly(configurer *provision.Configurer) provision.Workflow {
	stage := provision.Stage{Name: provision.StageConfigure, Irreversible: true, Prepare: configurer.Prepare}
	return provision.Workflow{Verb: "configure", Stages: []provision.Stage{stage}}
}

func TestANodePassesOnlyByAnsiblesRecap(t *testing.T) {
	const (
		recap    = "PLAY RECAP ****\n"
		n1OK     = "n1 : ok=2 changed=1 unreachable=0 failed=0 skipped=0\n"
		n2OK     = "n2 : ok=2 changed=1 unreachable=0 failed=0 skipped=0\n"
		n2Failed = "n2 : ok=1 changed=0 unreachable=0 failed=1 skipped=0\n"
	)
	for name, c := range map[string]struct {
		ansible cannedAnsible
		failed  string
		limits  []string
	}{
		"both are ok":                {cannedAnsible{output: recap + n1OK + n2OK}, "", []string{"n1,n2"}},
		"one was never touched":      {cannedAnsible{output: recap + n1OK}, "n2", []string{"n1,n2"}},
		"there is no recap":          {cannedAnsible{output: n1OK + n2OK}, "n[1-2]", []string{"n1,n2"}},
		"a task has printed a recap": {cannedAnsible{output: recap + n1OK + n2OK + recap + n1OK}, "n2", []string{"n1,n2"}},
		"one has failed":             {cannedAnsible{output: recap + n1OK + n2Failed, exit: 2}, "n2", []string{"n1,n2"}},
		"the run itself has failed":  {cannedAnsible{output: recap + n1OK + n2OK, exit: 1}, "n[1-2]", []string{"n1,n2"}},
		"a failure has ended the play": {
			cannedAnsible{output: "NO MORE HOSTS LEFT ***\n" + recap + n1OK + n2Failed, exit: 2}, "n[1-2]", []string{"n1,n2", "n1"},
		},
	} {
		configurer := provision.Configurer{Runner: &c.ansible, Ansible: &provision.Ansible{Playbook: "site.yml"}}
		workflow := configureOnly(&configurer)
		plan, err := workflow.Plan(t.Context(), change.Gate{}, nodeset.MustParse("n[1-2]"))
		require.NoError(t, err)
		assert.Empty(t, c.ansible.limits, name)
		results, _ := plan.Apply(t.Context(), change.Yes)
		assert.Equal(t, c.failed, results.Failed().String(), name)
		assert.Equal(t, c.limits, c.ansible.limits, name)
	}
}
