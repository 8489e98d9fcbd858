package engine

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/terrace/terrace/store"
)

func TestANoticeIsKeptUntilOneServerHasSeenItThrough(t *testing.T) {
	s := newScheduling(t, "", 2)
	e, other := s.engines[0], s.engines[1]
	_, err := e.UpdateSchedule(hourly, ScheduleChange{Webhook: new("http://127.0.0.1/never-called")})
	s.must(err)
	s.must(e.store.Write(func(tx *store.Tx) error {
		s.must(tx.AddExecution(store.Execution{ID: "x", DeploymentID: "dev", Occasion: store.Occasion{ScheduleID: hourly.ID}}))
		return tx.EndExecution("x", store.Failed, "")
	}))
	s.must(errors.Join(e.TakeNotice(10), other.TakeNotice(10)))
	ids, err := e.store.Notices(10)
	if s.must(err); len(ids) != 1 {
		t.Fatalf("one failure made %d notices", len(ids))
	}
	again := func(string, Notice) error {
		t.Error("it is sent once too often")
		return errors.New("sent again")
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if err := e.Deliver(ctx, ids[0], func(string, Notice) error {
		s.must(other.Deliver(t.Context(), ids[0], again))
		stop()
		return errors.New("cut short")
	}); !errors.Is(err, context.Canceled) {
		t.Errorf("a server that stops gets %v", err)
	}
	s.must(other.Deliver(t.Context(), ids[0], func(_ string, n Notice) error { return errors.New("no room for " + n.ExecutionID) }))
	if schedule, err := e.Schedule(hourly, Masked); err != nil || !strings.HasSuffix(schedule.WebhookError, "no room for x") {
		t.Errorf("the schedule says %q (%v)", schedule.WebhookError, err)
	}
	s.must(e.Deliver(t.Context(), ids[0], again))
}
