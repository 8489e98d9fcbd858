package cli

import (
	"context"
	"errors"
	"testing"

	"github.com/terrace/terrace/plugins"
)

func TestAnInitWaitsWhileTheProcessRunsTooMany(t *testing.T) {
	if !inits.TryAcquire(mostInits) {
		t.Fatal("inits are running already")
	}
	defer inits.Release(mostInits)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	tf := &Terraform{Log: func(plugins.Level, string) { giveUp() }, Starting: func(name string) { t.Fatal(name, "has started") }}
	if err := tf.Init(ctx, nil, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
