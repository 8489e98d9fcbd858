// Package client is the engine's service, reached through a server.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/terrace/terrace/engine"
	"github.com/terrace/terrace/server/api"
)

// Config says which server to call, and what this machine has to offer it.
type Config struct {
	// URL has no slash at its end.
	URL, Token string
	// Certificates, if set, are the PEM certificates to trust in place of the system's.
	Certificates []byte
	// Local supplies the fetcher that reads blueprints here, and what the checkout declares.
	Local engine.Config
}

// Client calls one server.
type Client struct {
	config Config
	http   *http.Client
}

// New returns a client, and calls nothing yet.
func New(config Config) (*Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if config.Certificates != nil {
		trusted := x509.NewCertPool()
		if !trusted.AppendCertsFromPEM(config.Certificates) {
			return nil, errors.New("the server's certificate file holds no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: trusted}
	}
	// Following one could turn a change into a read that succeeds.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{config, &http.Client{Transport: transport, CheckRedirect: noRedirects}}, nil
}

func (c *Client) header() http.Header {
	return http.Header{"Authorization": {"Bearer " + strings.TrimSpace(c.config.Token)}, "User-Agent": {"terrace"}}
}

func call[In, Out any](c *Client, route api.Route[In, Out], in In) (out Out, _ error) {
	answer, err := open(context.Background(), c, route, in)
	if err != nil {
		return out, err
	}
	defer answer.Close()
	data, err := io.ReadAll(answer)
	if err != nil {
		return out, c.unreachable(err)
	}
	switch out := any(&out).(type) {
	case *api.None:
	case *[]byte:
		*out = data
	default:
		if json.Unmarshal(data, out) != nil {
			err = fmt.Errorf("%s answers, but not as a terrace server does", c.config.URL)
		}
	}
	return out, err
}

func list[In, Item any](c *Client, route api.Route[In, api.Page[Item]], in In) ([]Item, error) {
	page, err := call(c, route, in)
	return page.Items, err
}

func perform[In, Out any](c *Client, route api.Route[In, Out], in In) error {
	_, err := call(c, route, in)
	return err
}

// open returns the body of a successful answer.
func open[In, Out any](ctx context.Context, c *Client, route api.Route[In, Out], in In) (io.ReadCloser, error) {
	method, path, _ := strings.Cut(route.Pattern, " ")
	path, body, err := encode(path, reflect.ValueOf(in))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.config.URL+api.Prefix+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.header()
	answer, err := c.http.Do(request)
	if err != nil {
		return nil, c.unreachable(err)
	}
	if answer.StatusCode >= http.StatusMultipleChoices {
		defer answer.Body.Close()
		return nil, c.refusal(answer)
	}
	return answer.Body, nil
}

// encode is the reverse of how the server reads an input's tags.
func encode(path string, in reflect.Value) (_ string, body []byte, err error) {
	query := url.Values{}
	for _, field := range reflect.VisibleFields(in.Type()) {
		given := in.FieldByIndex(field.Index)
		parameter, _, _ := strings.Cut(field.Tag.Get("query"), ",")
		switch segment := field.Tag.Get("path"); {
		case field.Name == "Body":
			body, err = json.Marshal(given.Interface())
		case field.Name == "RawBody":
			body = given.Bytes()
		case segment != "":
			text := fmt.Sprint(given)
			if strings.Trim(text, ".") == "" {
				return "", nil, fmt.Errorf("%q is not the name of anything", text)
			}
			path = strings.Replace(path, "{"+segment+"}", url.PathEscape(text), 1)
		case parameter == "" || given.IsZero():
		case given.Kind() == reflect.Slice:
			query[parameter] = given.Interface().([]string)
		default:
			query.Set(parameter, fmt.Sprint(given))
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?"), body, err
}

func (c *Client) refusal(answer *http.Response) error {
	var fault engine.Fault
	switch err := json.NewDecoder(answer.Body).Decode(&fault); {
	case err != nil || fault.Code == "":
		return fmt.Errorf("%s answers %q, and not as a terrace server does; check its address and scheme", c.config.URL, answer.Status)
	case fault.Code == engine.CodeUnauthorized && c.config.Token == "":
		fault.Message = fmt.Sprintf("the server %s needs a token; set TERRACE_TOKEN, or run: terrace profiles use %[1]s -T -", c.config.URL)
	}
	return &fault
}

func (c *Client) unreachable(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return &engine.Fault{Code: engine.CodeUnavailable, Message: fmt.Sprintf("cannot reach the server %s: %v", c.config.URL, err)}
}

// tokenEnded returns the refusal if the token no longer works, for which the server ends a stream without a word.
func (c *Client) tokenEnded() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	answer, err := open(ctx, c, api.GetUser, api.None{})
	if err == nil {
		_ = answer.Close() // only the status counts
	} else if engine.FaultOf(err).Code == engine.CodeUnauthorized {
		return err
	}
	return nil
}
