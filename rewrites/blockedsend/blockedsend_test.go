package blockedsend_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/blockedsend"
)

func TestRule(t *testing.T) { ruletest.Run(t, blockedsend.Rule) }
