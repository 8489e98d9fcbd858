package access

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/terrace/terrace/engine"
)

// Require returns nil if the identity has a role, and else the refusal.
func (i Identity) Require(role Role) error {
	if i.Has(role) {
		return nil
	}
	return &engine.Fault{Code: engine.CodeForbidden, Message: fmt.Sprintf("this needs the role %s, and the token %q has the role %s", role, i.Name, i.Role)}
}

// FaultOf is [engine.FaultOf], knowing also of a request that is too large.
func FaultOf(err error) *engine.Fault {
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &engine.Fault{Code: engine.CodeTooLarge, Message: fmt.Sprintf("the request is larger than the limit of %d MiB", large.Limit>>20)}
	}
	return engine.FaultOf(err)
}

// StatusOf returns the HTTP status that answers an error.
func StatusOf(err error) int {
	switch FaultOf(err).Code {
	case engine.CodeUnauthorized:
		return http.StatusUnauthorized
	case engine.CodeForbidden:
		return http.StatusForbidden
	case engine.CodeNotFound:
		return http.StatusNotFound
	case engine.CodeConflict, engine.CodeBusy:
		return http.StatusConflict
	case engine.CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case engine.CodeUnwritable, engine.CodeUnavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusBadRequest
}

// WriteFault answers a request with an error as JSON.
func WriteFault(w http.ResponseWriter, _ *http.Request, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(StatusOf(err))
	_ = json.NewEncoder(w).Encode(FaultOf(err)) // the client may have left
}
