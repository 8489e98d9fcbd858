package engine

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/terrace/terrace/engine/lock"
	"github.com/terrace/terrace/engine/timetable"
	"github.com/terrace/terrace/store"
)

// Deliver has post send a stored notice to its schedule's webhook, unless another server is doing so, and records
// how that went. The notice stays until then, so that it is sent again if this process dies or ctx cuts post short.
func (e *Engine) Deliver(ctx context.Context, id int64, post func(webhook string, n Notice) error) error {
	name := fmt.Sprint("notice-", id)
	held, err := e.locks.Try(name, "a server")
	if is[*lock.HeldError](err) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() {
		_ = e.locks.Remove(name) // a stray empty file does no harm
		_ = held.Release()       // the lock goes with the process in any case
	}()
	var n Notice
	message, err := e.store.Notice(id)
	if err == nil {
		err = json.Unmarshal(message, &n)
	}
	if err == nil {
		err = e.deliver(ctx, n, post)
	}
	// What is not found has been sent already, or its schedule has gone.
	if err != nil && !store.IsNotFound(err) {
		return err
	}
	return e.store.Write(func(tx *store.Tx) error { return tx.DeleteNotice(id) })
}

func (e *Engine) deliver(ctx context.Context, n Notice, post func(string, Notice) error) error {
	name, text := ScheduleName{n.DeploymentID, n.ScheduleID}, ""
	called, err := e.entry(name)
	if err != nil || called.Webhook == "" {
		return err
	}
	if failure := post(called.Webhook, n); failure != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		text = fmt.Sprintf("the message of %s was not delivered: %v", n.Time, failure)
	}
	return e.updateEntry(name, func(entry *timetable.Entry) error {
		if entry.Webhook == called.Webhook {
			entry.WebhookError = text
		}
		return nil
	})
}
