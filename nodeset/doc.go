// Package nodeset reads, combines and folds sets of node names in the language
// of ClusterShell: exe[0001-1024], rack[1-4]n[01-32]!rack2n07, @compute&@gpu.
//
// Start with [Parse], or with [Resolve] when an expression may name groups. A
// [Set] never changes, so it can be shared between goroutines. It holds ranges
// and not names: a million consecutive nodes cost what two do.
//
// # The language
//
//	exe[1-10]  exe[1,5,9-12]  exe[1-10/2]   ranges, lists and steps
//	exe[0001-0010]                          padding, which is part of the name
//	x[1-4]c[0-7]  10.0.[1-2].[1-9]          any number of dimensions
//	a,b  a b                                union
//	a!b  a&b  a^b                           difference, intersection, either but not both
//	@group  @source:group  @rack[1-3]       groups
//	@*  @source:*                           every node
//	@@  @@source                            the names of the groups
//	exe*  gpu0?                             the nodes of @* that match
//	# text                                  a comment, to the end of the line
//
// Operators apply strictly from left to right, and each needs both operands.
// After !, & or ^ a union needs its comma: see [ErrAmbiguous].
//
// # Limits
//
// A name holds at most 64 numbers, and a number at most 38 digits; a longer run
// of digits is kept as text. Steps, and digits after a bracket, may spell out
// 2,097,152 single numbers in one expression. Groups nest 100 deep, one operand
// names at most 65,536 of them, and a wildcard searches at most 16,777,216
// nodes. An expression of more names than an int can count is refused.
package nodeset
