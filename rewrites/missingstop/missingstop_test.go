package missingstop_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/missingstop"
)

func TestRule(t *testing.T) { ruletest.Run(t, missingstop.Rule) }
