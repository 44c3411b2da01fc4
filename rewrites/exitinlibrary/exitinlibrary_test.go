package exitinlibrary_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/exitinlibrary"
)

func TestRule(t *testing.T) { ruletest.Run(t, exitinlibrary.Rule) }
