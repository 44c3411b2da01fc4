package index

import "testing"

func TestUnversioned(t *testing.T) {
	for path, want := range map[string]string{
		"example.com/m/v2":               "example.com/m",
		"example.com/m/v11/sub":          "example.com/m/sub",
		"example.com/m/v3/api/v2":        "example.com/m/api",
		"example.com/vault/v2":           "example.com/vault",
		"k8s.io/api/core/v1":             "k8s.io/api/core/v1",
		"k8s.io/api/autoscaling/v2beta1": "k8s.io/api/autoscaling/v2beta1",
		"example.com/m/v0/v02/v":         "example.com/m/v0/v02/v",
	} {
		if got := Unversioned(path); got != want {
			t.Errorf("%s gives %s", path, got)
		}
	}
}
