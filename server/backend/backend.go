// Package backend speaks the protocol of Terraform's and OpenTofu's http backend.
//
// Those clients show a user nothing of a refusal but its status, unless it is a
// lock's, so each refusal is logged too. They take 404 for an empty state, and
// would build everything again, so nothing else is answered with it.
package backend

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/store"
)

// The limits on a state, and on the description of a lock.
const (
	MaxState = 64 << 20
	maxLock  = 1 << 20
)

// backend answers requests for /state/NAME, in a server or a daemon.
type backend struct {
	// borrow returns the engine, which is used only until release is called.
	borrow func() (e *engine.Engine, release func(), err error)
	// start queues execute_resource, and gives up when ctx ends.
	start func(ctx context.Context, caller string, order engine.Order) error
	log   *slog.Logger
	// deploymentID, if set, is the only deployment that a sweep looks at.
	deploymentID string

	settler
}

// exchange is one request for a state that its sender may reach.
type exchange struct {
	*backend
	w     http.ResponseWriter
	r     *http.Request
	state *engine.ServedState
}

type route struct {
	access.Route
	handle func(exchange) error
}

func routes() []route {
	on := func(method string, limit int64, handle func(exchange) error) route {
		return route{access.Route{Pattern: method + " /state/{name...}", Role: access.State, MaxBytes: limit}, handle}
	}
	return []route{
		on(http.MethodGet, maxLock, exchange.get), on(http.MethodPost, MaxState, exchange.post), on(http.MethodDelete, maxLock, exchange.delete),
		on("LOCK", maxLock, exchange.lock), on("UNLOCK", maxLock, exchange.unlock),
	}
}

func (b *backend) answer(route route, w http.ResponseWriter, r *http.Request, sender access.Identity) {
	x := exchange{backend: b, w: w, r: r}
	if err := x.serve(sender, route.handle); err != nil {
		x.refuse(sender, err)
	}
}

func (x exchange) serve(sender access.Identity, answer func(exchange) error) error {
	e, release, err := x.borrow()
	if err != nil {
		return &engine.Fault{Code: engine.CodeUnavailable, Message: err.Error()}
	}
	defer release()
	name := strings.TrimSuffix(x.r.PathValue("name"), "/")
	x.state, err = e.For(engine.Caller{Name: sender.Name}).ServedState(name)
	// Whoever may not reach a state is not told whether it exists.
	if !sender.Reaches(name) && (err != nil || !slices.ContainsFunc(x.state.Names, sender.Reaches)) {
		return &engine.Fault{Code: engine.CodeForbidden, Message: fmt.Sprintf("the token %q does not reach the state %.80q", sender.Name, name)}
	}
	if err != nil {
		return err
	}
	return answer(x)
}

func checksum(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (x exchange) get() error {
	data, err := x.state.Read()
	switch {
	case err != nil:
		return err
	case len(data) == 0:
		access.WriteFault(x.w, x.r, &engine.Fault{Code: engine.CodeNotFound, Message: "there is no state here yet"})
		return nil
	}
	x.w.Header().Set("Content-Type", "application/json")
	x.w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	x.w.Header().Set("Content-MD5", checksum(data))
	_, _ = x.w.Write(data) // a client that has left can ask again
	return nil
}

func (x exchange) body() ([]byte, error) {
	data, err := io.ReadAll(x.r.Body)
	if sum := x.r.Header.Get("Content-MD5"); err == nil && sum != "" && sum != checksum(data) {
		err = errors.New("the body does not match its Content-MD5, so it was damaged on its way; send it again")
	}
	return data, err
}

func (x exchange) post() error {
	data, err := x.body()
	if err != nil {
		return err
	}
	return x.write(state.Write{Data: data})
}

func (x exchange) delete() error { return x.write(state.Write{Delete: true}) }

func (x exchange) write(w state.Write) error {
	query := x.r.URL.Query()
	w.LockID, w.Force = query.Get("ID"), query.Get("force") == "true"
	err := x.state.Write(x.r.Context(), w)
	switch {
	case errors.Is(err, state.ErrStale):
		return fmt.Errorf("%w; to replace it on purpose, use terraform state push -force with a lock_address, or add ?force=true", err)
	case errors.Is(err, state.ErrInUse):
		return fmt.Errorf("%w; destroy them first, or add ?force=true to forget them", err)
	case err == nil:
		x.settleSoon()
	}
	return err
}

// lockInfo takes an empty body, which is how Terraform forces an unlock, for the zero description.
func (x exchange) lockInfo() (info store.LockInfo, err error) {
	data, err := x.body()
	if err == nil && len(data) > 0 && json.Unmarshal(data, &info) != nil {
		err = errors.New("the body is not the JSON that describes a Terraform lock")
	}
	return info, err
}

func (x exchange) lock() error {
	info, err := x.lockInfo()
	if err != nil {
		return err
	}
	if info.ID == "" {
		return errors.New("a lock needs an ID")
	}
	return x.state.Lock(x.r.Context(), info)
}

func (x exchange) unlock() error {
	info, err := x.lockInfo()
	if err != nil {
		return err
	}
	// OpenTofu forces an unlock with an id and nothing else.
	if err := x.state.Unlock(x.r.Context(), info.ID, info.Operation == ""); err != nil {
		return err
	}
	x.settleSoon()
	return nil
}

func (x exchange) refuse(sender access.Identity, err error) {
	x.log.Warn("state request refused", "method", x.r.Method, "path", x.r.URL.Path, "by", sender.Name, "reason", err)
	fault, status := access.FaultOf(err), access.StatusOf(err)
	answer := struct {
		*engine.Fault
		*store.LockInfo
	}{Fault: fault}
	switch {
	case fault.Code == engine.CodeBusy:
		status, answer.LockInfo = http.StatusLocked, holderOf(err)
	case status == http.StatusNotFound:
		status = http.StatusGone
	case status == http.StatusConflict && x.r.Method == "LOCK":
		answer.LockInfo = &store.LockInfo{Info: fault.Message}
	}
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	_ = json.NewEncoder(x.w).Encode(answer) // the client may have left
}

// holderOf describes a lock for Terraform to print. It waits, given -lock-timeout, only for one that has an id.
func holderOf(err error) *store.LockInfo {
	if locked, ok := errors.AsType[*state.LockedError](err); ok {
		info := locked.Lock.Info
		info.Path, info.Info = locked.Lock.Name, strings.TrimSpace(info.Info+" (token "+locked.Lock.CreatedBy+")")
		return &info
	}
	info := &store.LockInfo{ID: "terrace", Who: "terrace", Info: err.Error(), Created: time.Now().UTC()}
	if busy, ok := errors.AsType[*engine.BusyError](err); ok {
		info.Operation = busy.Holder
		info.Info = "a run has the deployment; wait for it with -lock-timeout, or stop it with: terrace executions cancel -d " + busy.DeploymentID
	}
	return info
}
