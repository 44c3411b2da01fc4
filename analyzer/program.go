package analyzer

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/fixlife/fixlife/internal/config"
	"github.com/fixlife/fixlife/internal/source"
)

// A program is a source.Program of one package. It notes each question whose
// true answer may lie in another package of the module.
type program struct {
	pass  *analysis.Pass
	pkg   *source.Package
	files map[*token.File]*source.File
	// dir is the package's folder, and root its module's.
	dir, root string

	config      *config.Config
	offers      *offers
	askedBeyond bool
}

func newProgram(pass *analysis.Pass) (*program, error) {
	p := &program{
		pass: pass, pkg: &source.Package{Types: pass.Pkg, Info: pass.TypesInfo}, files: map[*token.File]*source.File{},
	}
	p.offers = &offers{program: p, spans: map[*source.File][]span{}}
	read := pass.ReadFile
	if read == nil {
		read = os.ReadFile
	}
	for _, syntax := range pass.Files {
		tokens := pass.Fset.File(syntax.FileStart)
		text, err := read(tokens.Name())
		if err != nil {
			return nil, err
		}
		if len(text) != tokens.Size() {
			return nil, fmt.Errorf("%s changed during the run; run it again", tokens.Name())
		}
		file := &source.File{
			Path: tokens.Name(), Text: text, Syntax: syntax, Pkg: p.pkg,
			Test: strings.HasSuffix(tokens.Name(), "_test.go"), Generated: ast.IsGenerated(syntax),
		}
		p.files[tokens], p.pkg.Files = file, append(p.pkg.Files, file)
		// What cgo generates lives in the build cache.
		if !file.Generated {
			p.dir = filepath.Dir(file.Path)
		}
	}
	p.root = moduleRoot(p.dir)
	return p, nil
}

// moduleRoot returns the nearest folder with a go.mod, or else the top of the file system.
func moduleRoot(dir string) string {
	if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil || dir == filepath.Dir(dir) {
		return dir
	}
	return moduleRoot(filepath.Dir(dir))
}

// FileSet implements source.Program.
func (p *program) FileSet() *token.FileSet { return p.pass.Fset }

// Whole implements source.Program.
func (p *program) Whole() bool { return false }

// FileName leaves the path absolute, as a driver's working directory is not known.
func (p *program) FileName(path string) string { return path }

// FileAt implements source.Program.
func (p *program) FileAt(pos token.Pos) *source.File {
	tokens := p.pass.Fset.File(pos)
	if tokens != nil && p.files[tokens] == nil && p.inModule(tokens.Name()) {
		p.askedBeyond = true
	}
	return p.files[tokens]
}

// Owns implements source.Program.
func (p *program) Owns(pos token.Pos) bool { return p.FileAt(pos) != nil }

func (p *program) inModule(path string) bool {
	// Under -trimpath, a file is named after its module.
	if module := p.pass.Module; module != nil && strings.HasPrefix(path, module.Path+"/") {
		return true
	}
	rel, err := filepath.Rel(p.root, path)
	return err == nil && filepath.IsLocal(rel) && !strings.HasPrefix(filepath.ToSlash(rel), "vendor/")
}

// Search implements source.Program.
func (p *program) Search(query source.Search) source.Matches {
	if query.Home != p.pass.Pkg || token.IsExported(query.Name) && p.pass.Pkg.Name() != "main" {
		p.askedBeyond = true
	}
	var matches source.Matches
	for _, file := range p.pkg.Files {
		if (query.Tests || !file.Test) && bytes.Contains(file.Text, []byte(query.Name)) &&
			(query.Keep == nil || query.Keep(file.Syntax)) {
			matches.Files = append(matches.Files, file)
		}
	}
	for _, path := range p.unseenFiles(query.Tests) {
		if text, err := os.ReadFile(path); err != nil || bytes.Contains(text, []byte(query.Name)) {
			matches.Outside, p.askedBeyond = append(matches.Outside, path), true
		}
	}
	return matches
}

// unseenFiles lists the Go files of the folder that the pass lacks: those of other builds, and
// tests that the driver left out.
func (p *program) unseenFiles(tests bool) []string {
	// A folder that cannot be listed would not have made it into a pass.
	entries, _ := os.ReadDir(p.dir)
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(p.dir, entry.Name())
		seen := slices.ContainsFunc(p.pkg.Files, func(f *source.File) bool { return f.Path == path })
		if !seen && filepath.Ext(path) == ".go" && (tests || !strings.HasSuffix(path, "_test.go")) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Import implements source.Program. A driver promises complete types only for direct imports.
func (p *program) Import(_ *source.Package, path string) *types.Package {
	imported := p.imported(path)
	if imported == nil {
		p.askedBeyond = true
	}
	return imported
}

// Member implements source.Program.
func (p *program) Member(pkg *types.Package, name string) types.Object {
	return pkg.Scope().Lookup(name)
}

// Interfaces implements source.Program.
func (p *program) Interfaces(from *source.Package, method string) (found []*types.TypeName) {
	seen := map[*types.Package]bool{}
	for queue := from.Imports(); len(queue) > 0; queue = queue[1:] {
		if pkg := queue[0]; !seen[pkg] && !source.IsInternal(pkg.Path()) {
			seen[pkg], queue = true, append(queue, pkg.Imports()...)
			found = append(found, source.InterfacesIn(pkg, method)...)
		}
	}
	return found
}

func (p *program) imported(path string) *types.Package {
	for _, imported := range p.pass.Pkg.Imports() {
		if imported.Path() == path {
			return imported
		}
	}
	return nil
}
