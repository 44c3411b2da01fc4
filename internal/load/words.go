package load

import (
	"maps"
	"slices"

	"github.com/fixlife/fixlife/internal/load/gofile"
	"github.com/fixlife/fixlife/internal/load/layout"
	"github.com/fixlife/fixlife/internal/load/lex"
)

// scansBeforeIndex is about how many scans of every file cost as much as indexing them.
const scansBeforeIndex = 20

// A fileSet holds indexes in Workspace.paths, in order.
type fileSet []int32

func (f fileSet) has(i int32) bool {
	_, found := slices.BinarySearch(f, i)
	return found
}

func intersect(a, b fileSet) (both fileSet) {
	if len(a) > len(b) {
		a, b = b, a
	}
	for _, i := range a {
		if b.has(i) {
			both = append(both, i)
		}
	}
	return both
}

// A wordIndex says which files hold a word.
type wordIndex map[string]*fileSet

// add must be called in the order of the files.
func (x wordIndex) add(file int32, text []byte) {
	for word := range lex.Words(text) {
		switch files := x[string(word)]; {
		case files == nil:
			x[string(word)] = &fileSet{file}
		case (*files)[len(*files)-1] != file:
			*files = append(*files, file)
		}
	}
}

func (x wordIndex) filesWith(word string) fileSet {
	if files := x[word]; files != nil {
		return *files
	}
	return nil
}

// filesWith lists, in order, those of some files that hold name as a word.
// It scans them until that has cost as much as an index would.
func (s *Snapshot) filesWith(name string, among fileSet, tests bool) (paths []string) {
	leftOut := func(i int32) bool { return !tests && layout.IsTestFile(s.paths[i]) }
	if s.scanBudget > 0 {
		for _, i := range among {
			if leftOut(i) {
				continue
			}
			if s.scan(s.text(s.paths[i]), name) {
				paths = append(paths, s.paths[i])
			}
		}
		return paths
	}
	s.indexWords()
	found := slices.DeleteFunc(intersect(s.words.filesWith(name), among), func(i int32) bool {
		return s.edited[s.paths[i]] != nil
	})
	found = append(found, intersect(s.editedWords.filesWith(name), among)...)
	slices.Sort(found)
	for _, i := range slices.DeleteFunc(found, leftOut) {
		paths = append(paths, s.paths[i])
	}
	return paths
}

// scan remembers its answers, as every round asks much the same.
func (b *build) scan(t *gofile.File, word string) bool {
	holds, known := b.scanned[scan{t, word}]
	if !known {
		holds = lex.ContainsWord(t.Bytes, word)
		b.scanned[scan{t, word}] = holds
		b.scanBudget -= len(t.Bytes)
	}
	return holds
}

type scan struct {
	text *gofile.File
	word string
}

func (s *Snapshot) indexWords() {
	if s.words == nil {
		s.words = wordIndex{}
		for i, path := range s.paths {
			s.words.add(int32(i), s.texts[path].Bytes)
		}
	}
	if s.editedWords == nil {
		s.editedWords = wordIndex{}
		for _, path := range slices.Sorted(maps.Keys(s.edited)) {
			i, _ := slices.BinarySearch(s.paths, path)
			s.editedWords.add(int32(i), s.edited[path].Bytes)
		}
	}
}
