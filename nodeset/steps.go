package nodeset

// A step is what one or more operators do to the set on their left. First it filters
// that set by mask. Then it toggles the names of flip: it adds those that are absent,
// and removes those that are present. Two steps in a row can be written as one.
type step struct {
	mask  Set
	keeps bool // the filter keeps the names of mask; otherwise it drops them
	flip  Set
}

// stepOf returns the step for one operator. A union drops its operand and then adds it.
func stepOf(op operator, operand Set) step {
	switch op {
	case union:
		return step{mask: operand, flip: operand}
	case exclusive:
		return step{flip: operand}
	default:
		return step{mask: operand, keeps: op == intersection}
	}
}

func (s step) filter(names Set) Set {
	if s.keeps {
		return names.Intersect(s.mask)
	}
	return names.Difference(s.mask)
}

func (s step) apply(names Set) Set { return s.filter(names).SymmetricDifference(s.flip) }

// joinSteps makes one step of several. It joins them in pairs, since a!b,c!d,...
// applied one by one would cost the square of its length.
func joinSteps(steps []step) step {
	if len(steps) == 1 {
		return steps[0]
	}
	half := len(steps) / 2
	first := joinSteps(steps[:half])
	then := joinSteps(steps[half:])
	joined := step{keeps: first.keeps || then.keeps, flip: then.apply(first.flip)}
	switch {
	case first.keeps:
		joined.mask = then.filter(first.mask)
	case then.keeps:
		joined.mask = first.filter(then.mask)
	default:
		joined.mask = first.mask.Union(then.mask)
	}
	return joined
}

// evaluate applies steps to the empty set.
func evaluate(steps []step) Set {
	if len(steps) == 1 {
		return steps[0].flip
	}
	half := len(steps) / 2
	rest := joinSteps(steps[half:])
	return rest.apply(evaluate(steps[:half]))
}
