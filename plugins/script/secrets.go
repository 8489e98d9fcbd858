package script

import (
	"fmt"
	"net/http"

	"github.com/terrace/terrace/blueprint/value"
)

// statusError carries the HTTP status that scripts written for a manager test for.
type statusError struct {
	code    int
	message string
}

func (e *statusError) Error() string { return e.message }

// secrets serves the Python REST client. It returns the secret's value.
func (s *session) secrets(c call) (value.Value, error) {
	args, err := c.bind("action", "key", "value")
	if err != nil {
		return value.Null(), err
	}
	action, key := args.Get("action").Text(), args.Get("key").Text()
	secret, exists, err := s.op.Secrets.Secret(key)
	switch {
	case err != nil:
		return value.Null(), err
	case action == "create" && exists:
		return value.Null(), &statusError{http.StatusConflict, fmt.Sprintf("the secret %q already exists", key)}
	case action != "create" && action != "set" && !exists:
		return value.Null(), &statusError{http.StatusNotFound, fmt.Sprintf("the secret %q was not found", key)}
	}
	switch action {
	case "get":
		return s.op.Conceal(secret), nil
	case "delete":
		return value.Null(), s.op.Secrets.DeleteSecret(key)
	case "create", "set", "update":
		secret = s.op.Conceal(args.Get("value").Sensitive())
		return secret, s.op.Secrets.SetSecret(key, secret)
	}
	return value.Null(), fmt.Errorf("secrets have no action %q", action)
}
