package exitinlibrary

import (
	"fmt"
	"go/ast"
	"go/constant"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fixlife/fixlife/internal/analysis/library"
	"github.com/fixlife/fixlife/internal/rule"
)

// A message is a format with its operands, on its way to fmt.Errorf.
type message struct {
	*site

	err      ast.Expr
	format   string
	operands []ast.Expr
	// wraps says that the format has the error.
	wraps bool
}

// wrap returns code for the error, with what a logger's call says as its text. speaker may be nil.
func (s *site) wrap(fix *rule.Fix, speaker *ast.CallExpr, err ast.Expr) string {
	if speaker == nil {
		return s.Text(err)
	}
	m := &message{site: s, err: err}
	line, ok := library.LogLineOf(s.Index, speaker)
	if !ok || !m.add(line) {
		fix.Refuse("what " + s.CalleeText(speaker) + " logs cannot be put in an error as it is; return " +
			s.Text(err) + " with a text of your choice")
		return ""
	}
	if m.format = strings.TrimRight(m.format, " \n"); !m.wraps {
		m.addError()
	}
	if m.format == "%w" {
		return s.Text(err)
	}
	if !library.BuildsOnlyFrom(s.File, "go1.13") {
		m.format = strings.Replace(m.format, "%w", "%v", 1)
	}
	args := []string{strconv.Quote(lowerFirst(m.format))}
	for _, operand := range m.operands {
		args = append(args, fix.Copy(operand, speaker.Pos(), nil))
	}
	return fmt.Sprintf("%s(%s)", fix.Qualify(speaker.Pos(), "fmt", "Errorf"), strings.Join(args, ", "))
}

func (m *message) add(line library.LogLine) bool {
	if line.Format != nil {
		if !m.addFormat(line.Format, line.Operands) {
			return false
		}
	} else {
		for _, operand := range line.Operands {
			m.addOperand(operand)
		}
	}
	// The error comes last, and so the fields must come before it.
	for _, field := range line.Fields {
		if m.isError(field[1]) {
			continue
		}
		key, ok := m.text(field[0])
		if !ok {
			return false
		}
		m.format = strings.TrimLeft(strings.TrimRight(m.format, " :.\n")+" "+escape(key)+"=%v", " ")
		m.operands = append(m.operands, field[1])
	}
	return true
}

// addFormat copies a printf format, with %w for the error.
func (m *message) addFormat(format ast.Expr, operands []ast.Expr) bool {
	rest, ok := m.text(format)
	for ok {
		start := strings.IndexByte(rest, '%')
		if start < 0 {
			m.format += rest
			return len(operands) == 0
		}
		length := strings.IndexFunc(rest[start+1:], func(r rune) bool { return unicode.IsLetter(r) || r == '%' }) + 2
		verb := rest[start : start+length]
		m.format, rest = m.format+rest[:start], rest[start+length:]
		switch {
		case verb == "%%":
			m.format += verb
			continue
		case length < 2 || len(operands) == 0 || strings.ContainsAny(verb, "*["):
			return false
		case m.isError(operands[0]) && !m.wraps && slices.Contains([]string{"%v", "%s", "%+v", "%w", "%q"}, verb):
			m.format, m.operands, m.wraps = m.format+"%w", append(m.operands, m.err), true
		default:
			m.format, m.operands = m.format+verb, append(m.operands, operands[0])
		}
		operands = operands[1:]
	}
	return false
}

// addOperand adds something that is printed as it is. A sum of strings is taken apart.
func (m *message) addOperand(e ast.Expr) {
	text, isText := m.text(e)
	sum, _ := e.(*ast.BinaryExpr)
	sprintf := m.CallTo(e, "fmt.Sprintf", "fmt.Errorf")
	if saved := *m; sprintf != nil && !sprintf.Ellipsis.IsValid() {
		if m.addFormat(sprintf.Args[0], sprintf.Args[1:]) {
			return
		}
		*m = saved
	}
	switch {
	case isText:
		m.format += escape(text)
	case sum != nil && m.TypeOf(sum).String() == "string":
		m.addOperand(sum.X)
		m.addOperand(sum.Y)
	case m.isError(e) && !m.wraps:
		m.addError()
	default:
		if last := len(m.format) - 1; last >= 0 && (m.format[last] == ':' || unicode.IsLetter(rune(m.format[last]))) {
			m.format += " "
		}
		m.format, m.operands = m.format+"%v", append(m.operands, e)
	}
}

func (m *message) addError() {
	if m.format = strings.TrimRight(m.format, " :,.!-\n"); m.format != "" {
		m.format += ": "
	}
	m.format, m.operands, m.wraps = m.format+"%w", append(m.operands, m.err), true
}

// isError matches err and err.Error().
func (m *message) isError(e ast.Expr) bool {
	return m.Same(e, m.err) || m.MethodCall(e, "Error") != nil && m.Same(m.MethodCall(e, "Error"), m.err)
}

func (m *message) text(e ast.Expr) (string, bool) {
	if e == nil || m.Constant(e) == nil || m.Constant(e).Kind() != constant.String {
		return "", false
	}
	return constant.StringVal(m.Constant(e)), true
}

func escape(text string) string { return strings.ReplaceAll(text, "%", "%%") }

// lowerFirst starts a text as Go's errors do, unless its first word is a name such as URL or GetToken.
func lowerFirst(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if len(word) < 2 || word[0] > unicode.MaxASCII || strings.ToLower(word[1:]) != word[1:] {
		return text
	}
	return strings.ToLower(text[:1]) + text[1:]
}
