package nodeset

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
)

// maxSingles bounds the numbers that cannot be held as ranges.
const maxSingles = 1 << 21

// A bracket is a list of ranges with the digits that touch it, as in 0[1-3]5.
type bracket struct {
	before string // the digits before the [
	list   string
	after  string // the digits after the ]
	offset int    // of list in the expression
}

// needsSingles reports whether the range has gaps, so that each of its numbers must
// be held by itself. A step makes gaps, and so do digits after the bracket.
func (br bracket) needsSingles(r numberRange) bool {
	return r.step != one || br.after != ""
}

// readBracket returns the numbers that a bracket stands for.
func (p *parser) readBracket(br bracket) ([]interval, error) {
	var intervals []interval
	offset := br.offset
	for item := range strings.SplitSeq(br.list, ",") {
		r, err := br.readRange(item)
		if err == nil && br.needsSingles(r) {
			p.singles = addCounts(p.singles, r.count())
			if p.singles > maxSingles {
				err = fmt.Errorf("it spells out more than %d single numbers; use a plain range", maxSingles)
			}
		}
		if err != nil {
			return nil, p.errorAt(offset, "bad range %q: %v", strings.TrimSpace(item), err)
		}
		intervals = br.appendIntervals(intervals, r)
		offset += len(item) + 1
	}
	return intervals, nil
}

// A numberRange is one item of a bracket, such as 01-10/2. Its numbers are plain
// values, without the leading one that keeps a padding.
type numberRange struct {
	first, last number
	step        number
	width       int // the least number of digits to write
}

// count returns how many numbers the range has, but at most maxSingles+1.
func (r numberRange) count() int {
	span := r.last.sub(r.first)
	steps := new(big.Int).Div(span.bigInt(), r.step.bigInt())
	if !steps.IsInt64() {
		return maxSingles + 1
	}
	return int(min(steps.Int64(), maxSingles)) + 1
}

// readRange reads one item of the list: N, N-M or N-M/STEP.
func (br bracket) readRange(item string) (numberRange, error) {
	bounds, step, stepped := strings.Cut(item, "/")
	first, last, ranged := strings.Cut(bounds, "-")
	if !ranged {
		last = first
	}
	if !stepped {
		step = "1"
	}
	first = strings.TrimSpace(first)
	last = strings.TrimSpace(last)
	step = strings.TrimSpace(step)
	for _, digits := range [...]string{first, last, step} {
		isNumber := digits != "" && digitsEnd(digits, 0) == len(digits)
		if !isNumber || (stepped && !ranged) {
			return numberRange{}, errors.New("write N, N-M or N-M/STEP")
		}
		if len(br.before)+len(digits)+len(br.after) > maxDigits {
			return numberRange{}, fmt.Errorf("a number can have at most %d digits", maxDigits)
		}
	}
	var zero number
	r := numberRange{
		first: zero.followedBy(first),
		last:  zero.followedBy(last),
		step:  zero.followedBy(step),
		width: len(first),
	}
	padded := func(digits string) bool { return len(digits) > 1 && digits[0] == '0' }
	switch {
	case r.last.less(r.first):
		return r, errors.New("it runs backwards; put the smaller number first")
	case r.step == zero:
		return r, errors.New("the step must be at least 1")
	case len(first) != len(last) && (padded(first) || padded(last)):
		return r, errors.New("its ends are padded differently; give both the same number of digits")
	case len(first) != len(last) && br.before != "":
		// 1[8-10] is 18, 19 and 110 to pdsh, but 18 to 110 to ClusterShell.
		return r, fmt.Errorf("after the digits %q its ends must be equally long; move them into the bracket", br.before)
	}
	return r, nil
}

// appendIntervals appends the numbers of r, with the digits around the bracket. A range
// is cut wherever its numbers gain a digit, since an interval has one width.
func (br bracket) appendIntervals(intervals []interval, r numberRange) []interval {
	head := one.followedBy(br.before)
	value := r.first
	width := r.width
	for !r.last.less(value) {
		for !value.less(powersOfTen[width]) {
			width++
		}
		base := head.shift(width)
		if br.needsSingles(r) {
			n := base.add(value).followedBy(br.after)
			intervals = append(intervals, interval{first: n, last: n})
			value = value.add(r.step)
			continue
		}
		last := powersOfTen[width].sub(one)
		if r.last.less(last) {
			last = r.last
		}
		intervals = append(intervals, interval{first: base.add(value), last: base.add(last)})
		value = last.add(one)
	}
	return intervals
}
