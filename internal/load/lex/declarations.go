package lex

import (
	"bytes"
	"go/token"
	"iter"
	"slices"
	"strconv"
)

// A Declaration is an import, a function, a method, a type, a list of variables or a block of constants.
type Declaration struct {
	Keyword token.Token
	// Names are those that it declares. An import has one only if that is written out.
	Names []string
	// Receiver is the name of a method's type, and Path is an import's.
	Receiver, Path string
	// Text follows the keyword. It lacks what no importer sees: the value of a variable whose type
	// is given, the name of a receiver, and the body of a function that may do without.
	Text []byte
}

// AppendDeclarations cuts up a skeleton. It reports false if the text is no sequence of
// declarations; a syntax error inside one may pass unseen.
func AppendDeclarations(found []Declaration, skeleton []byte) (_ []Declaration, ok bool) {
	all, ok := statements(bytes.TrimPrefix(skeleton, []byte("\uFEFF")))
	if len(all) == 0 || string(all[0][:skipWord(all[0], 0)]) != "package" {
		return found, false
	}
	known := len(found)
	for _, statement := range all[1:] {
		word, rest := cutWord(statement)
		switch keyword := token.Lookup(string(word)); keyword {
		case token.FUNC:
			found = append(found, function(rest))
		case token.IMPORT, token.TYPE, token.VAR, token.CONST:
			specs := [][]byte{rest}
			if inside, after := cutBrackets(rest, '('); len(after) < len(rest) {
				specs, _ = statements(inside)
			}
			found = appendSpecs(found, keyword, rest, specs)
		default:
			ok = false
		}
	}
	return found, ok && !slices.ContainsFunc(found[known:], func(d Declaration) bool {
		return d.Keyword != token.IMPORT && slices.Contains(d.Names, "")
	})
}

func appendSpecs(found []Declaration, keyword token.Token, block []byte, specs [][]byte) []Declaration {
	if keyword == token.CONST { // they stay together for iota
		constants := Declaration{Keyword: keyword, Text: block}
		for _, spec := range specs {
			names, _ := cutNames(spec)
			constants.Names = append(constants.Names, names...)
		}
		return append(found, constants)
	}
	for _, spec := range specs {
		names, rest := cutNames(spec)
		d := Declaration{Keyword: keyword, Names: names, Text: spec}
		switch {
		case keyword == token.IMPORT:
			quote := max(0, bytes.IndexAny(spec, "\"`"))
			d.Names = nil
			if name := bytes.TrimSpace(spec[:quote]); len(name) > 0 {
				d.Names = []string{string(name)}
			}
			d.Path, _ = strconv.Unquote(string(spec[quote:]))
		case keyword == token.VAR && !bytes.HasPrefix(rest, []byte("=")):
			d.Text = spec[:indexOutside(spec, 0, &equalSign)]
		}
		found = append(found, d)
	}
	return found
}

func function(text []byte) Declaration {
	d := Declaration{Keyword: token.FUNC}
	receiver, signature := cutBrackets(text, '(')
	name, rest := cutWord(signature)
	d.Names = []string{string(name)}
	// A generic function or method must have a body.
	if before, has := bytes.CutSuffix(text, []byte("{}")); has && !bytes.HasPrefix(rest, []byte("[")) &&
		!endsWithWord(before, "struct") && !endsWithWord(before, "interface") {
		text = before
	}
	if d.Text = text; len(receiver) == 0 {
		return d
	}
	if variable, t := cutWord(receiver); len(variable) > 0 && len(t) > 0 && !bytes.ContainsAny(t[:1], "[,.") {
		d.Text = slices.Concat([]byte("("), text[1+len(receiver)-len(t):])
		receiver = t
	}
	base, _ := cutWord(bytes.TrimLeft(receiver, "*( \t\r\n"))
	d.Receiver = string(base)
	return d
}

// Underlying returns what follows the name of a declared type and its type parameters, and whether it is an alias.
// For an array or slice it may return the type of the elements.
func (d Declaration) Underlying() (text []byte, isAlias bool) {
	_, text = cutWord(d.Text)
	if parameters, rest := cutBrackets(text, '['); len(parameters) > 0 {
		text = rest
	}
	text, isAlias = bytes.CutPrefix(text, []byte("="))
	return text[skipSpace(text, 0):], isAlias
}

// InterfaceMethods names the methods that the text of a type lists. "" among them says that it may be an
// interface with others.
func InterfaceMethods(text []byte) (methods []string) {
	switch word, rest := cutWord(text); string(word) {
	case "interface":
		body, _ := cutBrackets(rest, '{')
		elements, _ := statements(body)
		for _, element := range elements {
			name, signature := cutWord(element)
			if !bytes.HasPrefix(signature, []byte("(")) || token.IsKeyword(string(name)) {
				name = nil
			}
			methods = append(methods, string(name))
		}
		return methods
	case "struct", "func", "map", "chan", "string", "bool", "int", "int32", "int64", "uint32", "uint64":
		return nil
	case "":
		if !bytes.HasPrefix(text, []byte("(")) {
			return nil
		}
	}
	return []string{""}
}

// A Reference is a word that may name a declaration or an import, a Member that is selected, or both.
type Reference struct {
	Name, Member []byte
	// Called says that a parenthesis follows, as it does a method in an interface.
	Called bool
}

// References yields all that a declaration refers to, and some names of fields and parameters besides.
func (d Declaration) References() iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		text, ownName := d.Text, -1
		if d.Keyword == token.FUNC { // a method may share its name with an unrelated type
			_, signature := cutBrackets(text, '(')
			ownName = len(text) - len(signature)
		}
		for i := 0; i < len(text); {
			var r Reference
			switch b, start := text[i], i; {
			case b == '"' || b == '\'' || b == '`':
				i = skipLiteral(text, i)
				continue
			case b == '/':
				i = skipComment(text, i)
				continue
			case b == '.' && bytes.HasPrefix(text[i:], []byte("...")):
				i += len("...")
				continue
			case isWordByte(b):
				i = skipWord(text, i)
				r.Name = text[start:i]
				for i < len(text) && (text[i] == ' ' || text[i] == '\t' || text[i] == '\r') {
					i++
				}
				// Of two words in a row, the first is a keyword or is being declared.
				if start == ownName || i < len(text) && isWordByte(text[i]) {
					continue
				}
			case b != '.':
				i++
				continue
			}
			if rest := text[i:]; bytes.HasPrefix(rest, []byte(".")) && !bytes.HasPrefix(rest, []byte("...")) {
				start := skipSpace(text, i+1)
				i = skipWord(text, start)
				r.Member = text[start:i]
			}
			if r.Called = i < len(text) && text[i] == '('; !yield(r) {
				return
			}
		}
	}
}
