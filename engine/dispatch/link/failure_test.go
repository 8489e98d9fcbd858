package link_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/terrace/terrace/engine/dispatch/link"
	"github.com/terrace/terrace/plugins"
)

func travel(t *testing.T, sent *link.Failure, originals []error) error {
	var arrived *link.Failure
	text, err := json.Marshal(sent)
	if err = errors.Join(err, json.Unmarshal(text, &arrived)); err != nil {
		t.Fatal(err)
	}
	return arrived.Err(originals)
}

func TestErrorsKeepTheirKinds(t *testing.T) {
	originals := []error{errors.New("first"), errors.New("unused"), errors.New("third")}
	onWorker := func(number int) error {
		return travel(t, &link.Failure{Text: originals[number].Error(), Originals: []int{number}}, nil)
	}
	sent := errors.Join(fmt.Errorf("reviewing: %w", onWorker(0)), &plugins.FinalError{Err: onWorker(2)},
		&plugins.RetryError{Message: "later", After: new(time.Second)})
	got := travel(t, link.Describe(sent), originals)
	_, final := errors.AsType[*plugins.FinalError](got)
	retry, _ := errors.AsType[*plugins.RetryError](got)
	if got.Error() != sent.Error() || !final || retry == nil || *retry.After != time.Second || errors.Is(got, link.ErrInDoubt) {
		t.Errorf("got %q, final %t, retry %v", got, final, retry)
	}
	for number, want := range []bool{true, false, true} {
		if errors.Is(got, originals[number]) != want {
			t.Errorf("holding %q should be %t", originals[number], want)
		}
	}
	if _, final := errors.AsType[*plugins.FinalError](travel(t, link.Describe(errors.New("plain")), nil)); final || travel(t, nil, nil) != nil {
		t.Error("a plain error, or none, has changed its kind")
	}
}
