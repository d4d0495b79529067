package nodeset

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// maxDigits is the longest run that fits into 128 bits behind a leading one.
const maxDigits = 38

// number is an unsigned 128-bit integer. A run of digits is stored behind a
// leading one ("007" is 1007), which keeps its padding, sorts short runs first
// and leaves a gap between runs of different length.
type number struct{ hi, lo uint64 }

var one = number{lo: 1}

// powersOfTen holds 10 to the power of each index.
var powersOfTen = func() (p [maxDigits + 1]number) {
	p[0] = one
	for i := 1; i < len(p); i++ {
		p[i] = p[i-1].shift(1)
	}
	return p
}()

func (n number) compare(m number) int {
	if n.hi != m.hi {
		return cmp.Compare(n.hi, m.hi)
	}
	return cmp.Compare(n.lo, m.lo)
}

func (n number) less(m number) bool {
	return n.hi < m.hi || (n.hi == m.hi && n.lo < m.lo)
}

func (n number) add(m number) number {
	lo, carry := bits.Add64(n.lo, m.lo, 0)
	return number{hi: n.hi + m.hi + carry, lo: lo}
}

func (n number) sub(m number) number {
	lo, borrow := bits.Sub64(n.lo, m.lo, 0)
	return number{hi: n.hi - m.hi - borrow, lo: lo}
}

func (n number) bigInt() *big.Int {
	v := new(big.Int).SetUint64(n.hi)
	v.Lsh(v, 64)
	return v.Or(v, new(big.Int).SetUint64(n.lo))
}

// shift returns n with that many decimal zeros appended.
func (n number) shift(zeros int) number {
	for range zeros {
		carry, lo := bits.Mul64(n.lo, 10)
		n = number{hi: n.hi*10 + carry, lo: lo}
	}
	return n
}

// followedBy returns n with the decimal digits appended.
func (n number) followedBy(digits string) number {
	for i := range len(digits) {
		n = n.shift(1).add(number{lo: uint64(digits[i] - '0')})
	}
	return n
}

// width returns the length of the run of digits that n stores.
func (n number) width() int {
	w := 0
	for w < maxDigits && !n.less(powersOfTen[w+1]) {
		w++
	}
	return w
}

// value is the run of digits that n stores, without its padding.
func (n number) value() number { return n.sub(powersOfTen[n.width()]) }

// padded reports whether the run of digits that n stores has a leading zero.
func (n number) padded() bool {
	w := n.width()
	return w > 1 && n.value().less(powersOfTen[w-1])
}

// appendDigits writes the run of digits that n stores.
func (n number) appendDigits(dst []byte) []byte {
	var buf [maxDigits + 1]byte
	if n.hi == 0 {
		return append(dst, strconv.AppendUint(buf[:0], n.lo, 10)[1:]...)
	}
	i := len(buf)
	for ; n != one; i-- {
		lo, digit := bits.Div64(n.hi%10, n.lo, 10)
		n = number{hi: n.hi / 10, lo: lo}
		buf[i-1] = byte('0' + digit)
	}
	return append(dst, buf[i:]...)
}

// interval is the numbers from first to last, which have the same width.
type interval struct{ first, last number }

// count returns how many numbers the interval has. It stops at math.MaxInt.
func (v interval) count() int {
	d := v.last.sub(v.first)
	if d.hi != 0 || d.lo >= math.MaxInt {
		return math.MaxInt
	}
	return int(d.lo) + 1
}

// addCounts returns a+b. It stops at math.MaxInt.
func addCounts(a, b int) int { return min(a, math.MaxInt-b) + b }

// multiplyCounts returns a*b. It stops at math.MaxInt.
func multiplyCounts(a, b int) int {
	if b != 0 && a > math.MaxInt/b {
		return math.MaxInt
	}
	return a * b
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// digitsEnd is the index of the first byte of s from i on that is no digit.
func digitsEnd(s string, i int) int {
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return i
}
