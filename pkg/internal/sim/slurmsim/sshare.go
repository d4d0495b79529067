package slurmsim

import (
	"fmt"
	"strconv"
)

// normalizedShares is the association's part of what it and its siblings have.
func (c *Cluster) normalizedShares(a association) string {
	above := func(a association) *account {
		if a.user.name != "" {
			return a.account
		}
		return a.parent
	}
	shares := func(a association) float64 {
		n, _ := strconv.ParseFloat(a.ownShares(), 64) // zero for parent
		return n
	}
	var total float64
	for _, sibling := range c.associations(func(other association) bool { return above(other) == above(a) }) {
		total += shares(sibling)
	}
	return fmt.Sprintf("%f", shares(a)/max(total, 1))
}

// sshare prints a cluster whose usage has just been reset.
func (c *Cluster) sshare(r *request) error {
	if !r.Has("P") || !r.Has("a") {
		return notSimulated("anything but --all --parsable2")
	}
	fields := []field[association]{
		{"account", func(a association) string { return textIf(a.user.name != "", " ") + a.name }},
		{"user", func(a association) string { return a.user.name }},
		{"rawshares", association.ownShares},
		{"normshares", c.normalizedShares},
		{"rawusage", constant[association]("0")},
		{"effectvusage", constant[association]("0.000000")},
		{"fairshare", func(a association) string { return textIf(a.user.name != "", "1.000000") }},
	}
	format := r.Value("o", "Account,User,RawShares,NormShares,RawUsage,EffectvUsage,FairShare")
	columns, err := parseDelimited(fields, format, "|")
	if err != nil {
		return err
	}
	rows := c.associations(func(a association) bool { return r.allows("A", a.name) })
	printRows(r, columns, rows, "n")
	return nil
}
