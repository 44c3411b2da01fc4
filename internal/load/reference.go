package load

import (
	"golang.org/x/tools/go/packages"

	"github.com/fixlife/fixlife/internal/load/golist"
)

// adoptFullDependencies takes the dependencies' types from LoadAllSyntax. The main modules'
// packages, and what imports them, are still checked here, since edits and tests add to them.
func (s *Snapshot) adoptFullDependencies() error {
	roots, err := golist.LoadAllSyntax(s.ctx, s.listRequest(), s.fset)
	if err != nil {
		return err
	}
	own := map[*packages.Package]bool{}
	for p := range packages.Postorder(roots) {
		u := s.units[p.ID]
		own[p] = u == nil || u.Main
		for _, imported := range p.Imports {
			own[p] = own[p] || own[imported]
		}
		if !own[p] && len(u.Files) > 0 {
			u.opened, u.types, u.unsound = true, p.Types, p.IllTyped
		}
	}
	return nil
}
