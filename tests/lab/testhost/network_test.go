package testhost

import "testing"

func TestIsolationIsNotSeenInTheMachinesOwnNamespace(t *testing.T) {
	if requireIsolation() == nil {
		t.Fatal("took the namespace that go test runs in for an isolated one")
	}
}
