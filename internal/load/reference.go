package load

import (
	"slices"

	"golang.org/x/tools/go/packages"
)

// loadAllSyntax is the slow, standard way to load the workspace.
func (b *build) loadAllSyntax() ([]*packages.Package, error) {
	l, err := newLister(b.Workspace)
	if err != nil {
		return nil, err
	}
	defer l.close()
	return l.load(b.ctx, packages.Config{Mode: packages.LoadAllSyntax, Fset: b.fset}, slices.Concat(b.testImports(), b.fixImports()))
}

// adoptFullDependencies takes the dependencies' types from loadAllSyntax. The main modules'
// packages, and what imports them, are still checked here, since edits and tests add to them.
func (s *Snapshot) adoptFullDependencies() error {
	roots, err := s.loadAllSyntax()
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
