// Package webhook posts JSON to a URL that is itself a secret, and so is in no error.
package webhook

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// Sender says how hard to try.
type Sender struct {
	// Timeout bounds one attempt. Pause comes before the first retry, and doubles.
	Timeout, Pause time.Duration
	Retries        int
}

// Default gives up within the shortest interval of a watch, so that one watch's messages keep their order.
func Default() Sender { return Sender{Timeout: 5 * time.Second, Pause: time.Second, Retries: 3} }

// Post sends a message. It tries again after a failure to connect, a timeout, a 429 or a 5xx, and follows no redirect.
func (s Sender) Post(ctx context.Context, address string, message any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, address, body)
	if err != nil {
		return errors.New("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "terrace")

	client := retryablehttp.NewClient()
	defer client.HTTPClient.CloseIdleConnections()
	client.Logger, client.RetryMax, client.ErrorHandler = nil, s.Retries, retryablehttp.PassthroughErrorHandler
	// The library's own would wait for as long as a Retry-After header says.
	client.Backoff = func(_, _ time.Duration, attempt int, _ *http.Response) time.Duration { return s.Pause << attempt }
	client.HTTPClient.Timeout = s.Timeout
	client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	response, err := client.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	_ = response.Body.Close() // only the status counts
	switch response.StatusCode / 100 {
	case 2:
		return nil
	case 3:
		return fmt.Errorf("it answered %d, and redirects are not followed; give the final URL", response.StatusCode)
	}
	return fmt.Errorf("it answered %d", response.StatusCode)
}

// withoutAddress names the cause alone, since with some services even the host is the secret.
func withoutAddress(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its host was not found")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its certificate is not trusted")
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return errors.New("it did not answer in time")
	}
	return errors.New("the connection ended without an answer")
}
