package initcleanup_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/initcleanup"
)

func TestRule(t *testing.T) { ruletest.Run(t, initcleanup.Rule) }
