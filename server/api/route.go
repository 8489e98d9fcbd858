package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/access"
	"github.com/terrace/terrace/server/runs"
)

// Route is one operation. The fields of In carry huma's path and query tags, and its
// Body or RawBody is the request's. Out is the answer's body, or [None].
type Route[In, Out any] struct {
	// Pattern is the method and the path below [Prefix].
	Pattern string
	Role    access.Role
	Summary string
	// Status is that of success, unless it is 200.
	Status int
	// MaxBytes bounds the body; 0 means [access.SmallBody].
	MaxBytes int64
	// OptionalBody lets a request go without one.
	OptionalBody bool
	// Produces is the media type of an answer that is bytes or a stream.
	Produces string
	serve    func(Call, In) (Out, error)
}

// None is an input with no parameters, or an answer with no body.
type None struct{}

// Named is the input of a route that takes one id.
type Named struct {
	ID string `path:"id"`
}

// Call is one request as a route sees it.
type Call struct {
	*API
	// Engine acts for the caller.
	Engine  *engine.Engine
	Who     access.Identity
	Request *http.Request
}

func (c Call) records() runs.Records { return runs.Records{Engine: c.Engine} }

func (r Route[In, Out]) mount(a *API) {
	method, path, _ := strings.Cut(r.Pattern, " ")
	noun, _, _ := strings.Cut(path[1:], "/")
	op := huma.Operation{
		OperationID: huma.GenerateOperationID(method, path, new(None)), Method: method, Path: path, Summary: r.Summary, Tags: []string{noun},
		DefaultStatus: r.Status, Extensions: map[string]any{roleExtension: r.Role},
		MaxBodyBytes: cmp.Or(r.MaxBytes, access.SmallBody),
		// The engine checks values, and its messages say more than a schema's.
		SkipValidateBody: true,
	}
	if r.Produces != "" {
		op.Responses = map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{r.Produces: {Schema: &huma.Schema{}}}}}
	}
	serve := func(ctx context.Context, in *In) (Out, error) {
		who := access.From(ctx)
		out, err := r.serve(Call{a, a.Engine.For(who.Caller()), who, ctx.Value(requestKey{}).(*http.Request)}, *in)
		return out, refusal(err)
	}
	switch any(new(Out)).(type) {
	case *None, *huma.StreamResponse:
		huma.Register(a.huma, op, func(ctx context.Context, in *In) (*Out, error) {
			out, err := serve(ctx, in)
			return &out, err
		})
	case *[]byte:
		huma.Register(a.huma, op, func(ctx context.Context, in *In) (*rawAnswer[Out], error) {
			out, err := serve(ctx, in)
			return &rawAnswer[Out]{r.Produces, out}, err
		})
	default:
		huma.Register(a.huma, op, func(ctx context.Context, in *In) (*struct{ Body Out }, error) {
			out, err := serve(ctx, in)
			return &struct{ Body Out }{out}, err
		})
	}
	if item := a.huma.OpenAPI().Paths[path]; r.OptionalBody {
		map[string]*huma.Operation{http.MethodPost: item.Post, http.MethodPut: item.Put}[method].RequestBody.Required = false
	}
}

type rawAnswer[T any] struct {
	ContentType string `header:"Content-Type" hidden:"true"`
	Body        T
}

// Reveal is the parameter of routes that mask values.
type Reveal struct {
	ShowSensitive bool `query:"show_sensitive" doc:"Show secrets in clear. It needs the role operator."`
}

// revealing calls read with what the caller has asked to see, if they may.
func revealing[T any](c Call, asked Reveal, read func(engine.Visibility) (T, error)) (none T, _ error) {
	if asked.ShowSensitive {
		if err := c.Who.Require(access.Operator); err != nil {
			return none, err
		}
	}
	return read(engine.Visibility(asked.ShowSensitive))
}
