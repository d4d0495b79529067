package nodeset

// A step is what one or more operators do to the set on their left: it keeps or
// drops the names of mask, and then adds or removes those of flip.
type step struct {
	mask  Set
	keeps bool
	flip  Set
}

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
	first := joinSteps(steps[:len(steps)/2])
	then := joinSteps(steps[len(steps)/2:])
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
	return joinSteps(steps[len(steps)/2:]).apply(evaluate(steps[:len(steps)/2]))
}
