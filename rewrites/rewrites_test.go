package rewrites_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites"
)

func TestRulesThatMeetInOneFunction(t *testing.T) { ruletest.Run(t, rewrites.All()...) }
