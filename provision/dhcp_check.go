package provision

import (
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/dhcp"
)

// A DHCPProblem is a kind of [DHCPFinding].
type DHCPProblem string

// The problems. All but Undeclared are mistakes: a node may well do without DHCP.
const (
	DuplicateAddress  = DHCPProblem(dhcp.DuplicateAddress)
	DuplicateMAC      = DHCPProblem(dhcp.DuplicateMAC)
	DuplicateClientID = DHCPProblem(dhcp.DuplicateClientID)
	AmbiguousAddress  = DHCPProblem(dhcp.AmbiguousAddress)
	AddressDiffers    = DHCPProblem(dhcp.AddressDiffers)
	MACDiffers        = DHCPProblem(dhcp.MACDiffers)
	Undeclared        = DHCPProblem(dhcp.Undeclared)
)

// A DHCPFinding is something that [DHCPConfig.Check] found.
type DHCPFinding struct {
	Problem DHCPProblem
	// Nodes are the inventory's nodes that the finding concerns, if any.
	Nodes        nodeset.Set
	Text         string
	Declarations []DHCPDeclaration
}

// DHCPFindings are the result of a check.
type DHCPFindings []DHCPFinding

// Check finds what is declared twice, and where the inventory disagrees.
func (c *DHCPConfig) Check() DHCPFindings {
	var findings DHCPFindings
	for _, found := range c.index.Check() {
		finding := DHCPFinding{Problem: DHCPProblem(found.Problem), Nodes: found.Nodes, Text: found.Text}
		if len(found.Positions) > 0 {
			finding.Declarations = c.at(found.Positions)
		}
		findings = append(findings, finding)
	}
	return findings
}

// Err counts the mistakes among the findings, and is nil if there is none.
func (findings DHCPFindings) Err() error {
	mistakes := 0
	for _, finding := range findings {
		if finding.Problem != Undeclared {
			mistakes++
		}
	}
	switch mistakes {
	case 0:
		return nil
	case 1:
		return fault.Errorf(fault.Failed, "the DHCP configuration has 1 problem")
	}
	return fault.Errorf(fault.Failed, "the DHCP configuration has %d problems", mistakes)
}
