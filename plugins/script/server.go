package script

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
)

const (
	socketVariable = "CTX_SOCKET_URL"
	socketScheme   = "unix://"
	maxRequest     = 256 << 20
)

// request is what a client sends. A connection carries one, and then its response.
type request struct {
	// Args is a JSON list that walks the ctx object.
	Args json.RawMessage `json:"args"`
	// Dir is where the client's relative paths start.
	Dir string `json:"dir"`
}

type response struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
	// Status is the HTTP status that a manager would have given for the error, if any.
	Status int `json:"status,omitempty"`
	// Failing asks the ctx command to exit 1 though the call worked.
	Failing bool `json:"failing,omitempty"`
}

// session is one operation as its script sees it.
type session struct {
	runner *runner
	// mu guards outcome, and the runtime properties in op.
	mu      sync.Mutex
	op      *plugins.Operation
	outcome outcome
	logging sync.Mutex
}

func (s *session) log(level plugins.Level, message string) {
	s.logging.Lock()
	defer s.logging.Unlock()
	s.op.Log(level, message)
}

// serve answers on socket until stop, which waits for the calls under way.
func (s *session) serve(ctx context.Context, socket string) (stop func(), err error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	// An interrupted script still needs ctx, to record what it has done.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var handlers sync.WaitGroup
	handlers.Go(func() {
		// Should accepting fail, callers are refused rather than left waiting.
		defer listener.Close()
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			handlers.Go(func() { s.answer(ctx, connection) })
		}
	})
	return func() {
		listener.Close()
		cancel()
		handlers.Wait()
	}, nil
}

func (s *session) answer(ctx context.Context, connection net.Conn) {
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { connection.Close() })()
	result, err := s.handle(ctx, connection)
	reply := response{Result: result.JSON()}
	switch status, hasStatus := errors.AsType[*statusError](err); {
	case errors.Is(err, errDecided):
		reply.Failing = true
	case hasStatus:
		reply.Error, reply.Status = err.Error(), status.code
	case err != nil:
		reply.Error = err.Error()
	}
	_ = json.NewEncoder(connection).Encode(reply) // A client that left needs no answer.
}

func (s *session) handle(ctx context.Context, connection io.Reader) (value.Value, error) {
	var received request
	if err := json.NewDecoder(io.LimitReader(connection, maxRequest)).Decode(&received); err != nil {
		return value.Null(), err
	}
	args, err := value.ParseJSON(received.Args)
	if err != nil {
		return value.Null(), err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.walk(ctx, call{args: args.Items(), dir: received.Dir})
}
