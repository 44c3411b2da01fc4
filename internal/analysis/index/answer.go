package index

import (
	"cmp"
	"fmt"
	"go/ast"
	"iter"

	"github.com/fixlife/fixlife/internal/source"
)

// A Truth is a value of three-valued logic.
type Truth uint8

// The truths. Unknown is the zero value, so that an answer that nobody filled in refuses a fix.
const (
	Unknown Truth = iota
	Yes
	No
)

// TruthOf returns Yes or No.
func TruthOf(holds bool) Truth {
	if holds {
		return Yes
	}
	return No
}

// Not swaps Yes and No.
func (t Truth) Not() Truth {
	if t == Unknown {
		return Unknown
	}
	return TruthOf(t == No)
}

// And is No if either is, and Yes if both are.
func (t Truth) And(u Truth) Truth {
	switch {
	case t == No || u == No:
		return No
	case t == Yes:
		return u
	}
	return Unknown
}

// Or is Yes if either is, and No if both are.
func (t Truth) Or(u Truth) Truth { return t.Not().And(u.Not()).Not() }

func (t Truth) String() string { return [...]string{"unknown", "yes", "no"}[t] }

// An Answer is the outcome of a question about safety, which is put so that Yes is safe.
// A limit that is reached, a construct that is not handled and a body that cannot be seen give Unknown.
type Answer struct {
	Truth Truth
	// At and Why say, for any answer but Yes, what stands in the way. Why is a clause for users. At may be nil.
	At  ast.Node
	Why string
	// Advice, if set, says what to do about this very obstacle, and replaces a rule's general advice.
	Advice string
}

// Proved returns Yes.
func Proved() Answer { return Answer{Truth: Yes} }

// Refuted returns No, because of what was found at a node.
func Refuted(at ast.Node, format string, args ...any) Answer {
	return Answer{Truth: No, At: at, Why: fmt.Sprintf(format, args...)}
}

// Undecided returns Unknown, because the analysis could not see past a node.
func Undecided(at ast.Node, format string, args ...any) Answer {
	return Answer{At: at, Why: fmt.Sprintf(format, args...)}
}

// Holds reports whether the answer is Yes.
func (a Answer) Holds() bool { return a.Truth == Yes }

// Advise returns the answer with advice, unless it is Yes or has some already.
func (a Answer) Advise(format string, args ...any) Answer {
	if !a.Holds() && a.Advice == "" {
		a.Advice = fmt.Sprintf(format, args...)
	}
	return a
}

// And is three-valued conjunction. Of two equal truths it keeps the first one's reason.
func (a Answer) And(b Answer) Answer {
	if a.Holds() || a.Truth == Unknown && b.Truth == No {
		return b
	}
	return a
}

// Reason words an answer other than Yes for users, as "why (file.go:12); advice".
func (a Answer) Reason(prog source.Program, advice string) string {
	reason := cmp.Or(a.Why, "the change could not be shown to be safe")
	if a.At != nil {
		reason += " (" + source.Where(prog, a.At) + ")"
	}
	if advice = cmp.Or(a.Advice, advice); advice != "" {
		reason += "; " + advice
	}
	return reason
}

// Every asks about each element until one's answer is not Yes, and returns that answer, or else Yes.
func Every[T any](seq iter.Seq[T], ask func(T) Answer) Answer {
	for element := range seq {
		if a := ask(element); !a.Holds() {
			return a
		}
	}
	return Proved()
}

// InTurn asks the questions until one's answer is not Yes, and returns that answer, or else Yes.
func InTurn(questions ...func() Answer) Answer {
	for _, ask := range questions {
		if a := ask(); !a.Holds() {
			return a
		}
	}
	return Proved()
}
