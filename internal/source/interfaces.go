package source

import "go/types"

// InterfacesIn lists the exported interfaces in a package's scope that have a method of the given name. pkg may be nil.
func InterfacesIn(pkg *types.Package, method string) (found []*types.TypeName) {
	if pkg == nil {
		return nil
	}
	for _, name := range pkg.Scope().Names() {
		typeName, ok := pkg.Scope().Lookup(name).(*types.TypeName)
		if !ok || !typeName.Exported() || typeName.Type() == nil {
			continue
		}
		if iface, ok := typeName.Type().Underlying().(*types.Interface); ok {
			for each := range iface.Methods() {
				if each.Name() == method {
					found = append(found, typeName)
				}
			}
		}
	}
	return found
}
