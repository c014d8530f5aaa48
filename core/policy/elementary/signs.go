package elementary

import "fxt/core/policy/program"

// Sign is numpy's: -1, 0, 1 or NaN.
func (m Math) Sign(x *program.Node) *program.Node {
	return m.Number(0).Less(x).Select(m.Number(1), m.isNegative(x).Select(m.Number(-1), x.Abs()))
}

// CopySign counts -0 as negative, and every NaN as positive, since devices differ in the sign that they give one.
func (m Math) CopySign(size, sign *program.Node) *program.Node {
	return m.isNegative(sign).Or(m.isNegative(m.Number(1).Div(sign))).Select(size.Abs().Neg(), size.Abs())
}

// Minimum is numpy's, which is NaN if either is.
func (m Math) Minimum(a, b *program.Node) *program.Node { return a.IsNumber().Select(a.Min(b), a) }

// Maximum is like Minimum.
func (m Math) Maximum(a, b *program.Node) *program.Node { return a.IsNumber().Select(a.Max(b), a) }
