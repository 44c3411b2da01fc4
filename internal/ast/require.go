package ast

import "github.com/fixlife/fixlife/internal/analysis/index"

// Require refuses the change unless the answer is Yes, and reports whether the change still stands.
// advice tells a person what to do instead, and may be empty.
func (c *Change) Require(a index.Answer, advice string) bool {
	if !a.Holds() {
		c.Refuse(a.Reason(c.prog, advice))
	}
	return c.refusal == nil
}
