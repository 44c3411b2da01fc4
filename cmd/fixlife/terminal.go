package main

import (
	"io"
	"os"
	"runtime"

	"golang.org/x/term"

	"github.com/fixlife/fixlife/internal/report"
)

// stream says what w can show.
func (p process) stream(w io.Writer) report.Stream {
	terminal := isTerminal(w)
	return report.Stream{Writer: w, Terminal: terminal, Colour: terminal &&
		p.understandsEscapes() && p.getenv("NO_COLOR") == ""}
}

func (p process) understandsEscapes() bool {
	// The old Windows console sets neither variable, and prints escape sequences as they are.
	if runtime.GOOS == "windows" && p.getenv("WT_SESSION")+p.getenv("TERM") == "" {
		return false
	}
	return p.getenv("TERM") != "dumb"
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
