package cachegrowth

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
)

func TestRule(t *testing.T) { ruletest.Run(t, Rule) }
