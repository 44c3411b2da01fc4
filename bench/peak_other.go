//go:build !unix

package main

import "os"

// peakBytes is zero where an ended process has no record of its memory.
func peakBytes(*os.ProcessState) int64 { return 0 }
