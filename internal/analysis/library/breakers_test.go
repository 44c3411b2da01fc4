package library

import "testing"

func TestIsLoadGuard(t *testing.T) {
	config := Extensions{BreakerWords: []string{"shedder", "QuotaValve"}}
	for name, want := range map[string]bool{
		"Breaker": true, "newCircuitBreaker": true, "HTTPRateLimiter": true, "gobreaker.Settings": true, "load_gate": true,
		"Gateway": false, "Aggregate": false, "Refuser": false, "Delimiter": false, "Server": false,
		"LoadShedder": true, "NewQuotaValve": true, "Valve": false,
	} {
		if config.IsLoadGuard(name) != want {
			t.Errorf("IsLoadGuard(%s) is not %t", name, want)
		}
	}
	for name, want := range map[string]bool{"LoginThrottle": true, "maxAttempts": true, "Author": false, "NewQuotaValve": false} {
		if config.NamesHardRule(name) != want {
			t.Errorf("NamesHardRule(%s) is not %t", name, want)
		}
	}
}
