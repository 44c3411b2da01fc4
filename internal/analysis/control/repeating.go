package control

import "go/ast"

// RepeatingLoop returns the innermost for or range statement that begins another pass after n, or nil.
func (a *Analysis) RepeatingLoop(n ast.Node) ast.Stmt {
	for loop := a.LoopOf(n); loop != nil; loop = a.LoopOf(loop) {
		if a.Reaches(n, func(m Move) bool { return m.Enter == loop }, func(m Move) bool { return m.Outside(loop) }) {
			return loop
		}
	}
	return nil
}
