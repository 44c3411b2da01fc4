package load

import (
	"bytes"
	"maps"
	"slices"
)

// scansBeforeIndex is about how many scans of every file cost as much as indexing them.
const scansBeforeIndex = 20

// A wordIndex says which of the files, as they were read, hold a word.
type wordIndex struct {
	scans int
	// files maps each word to indexes in Workspace.paths.
	files map[string]*[]int32
}

// filesWith lists, in order, the files that hold name as a word.
func (s *Snapshot) filesWith(name string) []string {
	if s.words.scans++; s.words.scans <= scansBeforeIndex {
		return s.holding(name, s.paths)
	}
	if s.words.files == nil {
		s.indexWords()
	}
	var paths []string
	if indexes := s.words.files[name]; indexes != nil {
		for _, i := range *indexes {
			if path := s.paths[i]; s.edited[path] == nil {
				paths = append(paths, path)
			}
		}
	}
	if edited := s.editedWith(name); len(edited) > 0 {
		paths = append(paths, edited...)
		slices.Sort(paths)
	}
	return paths
}

// editedWith is filesWith for the edited files.
func (s *Snapshot) editedWith(name string) []string {
	if s.editedWords == nil {
		s.editedWords = map[string][]string{}
		for _, path := range slices.Sorted(maps.Keys(s.edited)) {
			eachWord(s.edited[path].bytes, func(word []byte) {
				if paths := s.editedWords[string(word)]; len(paths) == 0 || paths[len(paths)-1] != path {
					s.editedWords[string(word)] = append(paths, path)
				}
			})
		}
	}
	return s.editedWords[name]
}

func (b *build) indexWords() {
	b.words.files = map[string]*[]int32{}
	for i, path := range b.paths {
		eachWord(b.texts[path].bytes, func(word []byte) {
			switch indexes := b.words.files[string(word)]; {
			case indexes == nil:
				b.words.files[string(word)] = &[]int32{int32(i)}
			case (*indexes)[len(*indexes)-1] != int32(i):
				*indexes = append(*indexes, int32(i))
			}
		})
	}
}

func eachWord(text []byte, visit func(word []byte)) {
	for i := 0; i < len(text); i++ {
		start := i
		if i = skipWord(text, i); i > start {
			visit(text[start:i])
		}
	}
}

// holding returns those of the files that hold name as a word.
func (s *Snapshot) holding(name string, paths []string) (found []string) {
	for _, path := range paths {
		if containsWord(s.text(path).bytes, name) {
			found = append(found, path)
		}
	}
	return found
}

func containsWord(text []byte, word string) bool {
	for from := 0; word != ""; {
		i := bytes.Index(text[from:], []byte(word))
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || !isWordByte(text[start-1])) && (end == len(text) || !isWordByte(text[end])) {
			return true
		}
		from = end
	}
	return false
}
