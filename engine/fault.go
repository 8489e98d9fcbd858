package engine

import (
	"errors"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/engine/run"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/store"
)

// FaultCode is the kind of a [Fault].
type FaultCode string

// The kinds of fault. Those that Cloudify has go by its names.
const (
	CodeBadRequest   FaultCode = "bad_parameters_error"
	CodeInvalid      FaultCode = "invalid_blueprint_error"
	CodeNotFound     FaultCode = "not_found_error"
	CodeConflict     FaultCode = "conflict_error"
	CodeBusy         FaultCode = "existing_running_execution_error"
	CodeUnauthorized FaultCode = "unauthorized_error"
	CodeForbidden    FaultCode = "forbidden_error"
	CodeTooLarge     FaultCode = "too_large_error"
	CodeUnwritable   FaultCode = "storage_error"
	CodeUnavailable  FaultCode = "unavailable_error"
	CodeCancelled    FaultCode = "cancelled_error"
	CodeIncomplete   FaultCode = "incomplete_error"
)

// Fault is an error as it travels from a server, in the shape of Cloudify's.
type Fault struct {
	Message string    `json:"message"`
	Code    FaultCode `json:"error_code"`
	// Traceback is always null.
	Traceback   Optional    `json:"server_traceback"`
	Diagnostics Diagnostics `json:"diagnostics,omitempty"`
}

func (f *Fault) Error() string { return f.Message }

// Unwrap lets callers tell the same kinds apart as they would without a server.
func (f *Fault) Unwrap() error {
	switch f.Code {
	case CodeInvalid:
		return f.Diagnostics
	case CodeNotFound:
		return &store.NotFoundError{}
	case CodeUnwritable:
		return &store.WriteError{}
	case CodeCancelled:
		return run.ErrCancelled
	case CodeIncomplete:
		return &run.IncompleteError{}
	}
	return nil
}

// FaultOf returns an error as a fault, and nil for nil.
func FaultOf(err error) *Fault {
	if err == nil {
		return nil
	}
	fault := &Fault{Message: err.Error(), Code: CodeBadRequest}
	fault.Diagnostics, _ = errors.AsType[blueprint.Diagnostics](err)
	switch inner, known := errors.AsType[*Fault](err); {
	case known:
		fault.Code = inner.Code
	case is[*store.WriteError](err):
		fault.Code = CodeUnwritable
	case store.IsFailure(err):
		fault.Code = CodeUnavailable
	case is[*run.IncompleteError](err):
		fault.Code = CodeIncomplete
	case errors.Is(err, run.ErrCancelled):
		fault.Code = CodeCancelled
	case fault.Diagnostics != nil:
		fault.Code = CodeInvalid
	case is[*BusyError](err), is[*state.LockedError](err):
		fault.Code = CodeBusy
	case is[*ExistsError](err), is[*OwnBackendError](err), errors.Is(err, state.ErrStale), errors.Is(err, state.ErrInUse):
		fault.Code = CodeConflict
	case store.IsNotFound(err):
		fault.Code = CodeNotFound
	}
	return fault
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
