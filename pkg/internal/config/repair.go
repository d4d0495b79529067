package config

import "strings"

// Repair says which nodes are repaired without a person's judgement.
type Repair struct {
	Reasons []string `key:"reasons" doc:"The reasons in Slurm for which a node may be repaired, with * for any text; by default Slurm's own and NHC:*"`
}

func (c *checker) checkRepair() {
	for _, pattern := range c.Repair.Reasons {
		if strings.Trim(pattern, "* ") == "" {
			c.fail(keyPath{"repair", "reasons"},
				"%q would match a person's drain too, or nothing; name how the reason starts, as in NHC:*", pattern)
		}
	}
}
