package cuda

import (
	"errors"
	"testing"
)

func TestWorkerKeepsToItsGrant(t *testing.T) {
	if err := errors.Join(checkGrant("", 4), checkGrant("1,3/4", 2)); err != nil {
		t.Error(err)
	}
	if err := checkGrant("1/4", 4); err == nil {
		t.Error("a worker may use four GPUs of which one was granted")
	}
}
