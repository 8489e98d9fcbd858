package webhook

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestPost(t *testing.T) {
	const silence = 0
	for name, c := range map[string]struct {
		answers  []int
		attempts int
		want     string
	}{
		"accepted":         {[]int{204}, 1, ""},
		"accepted at last": {[]int{500, 429, 200}, 3, ""},
		"always failing":   {[]int{503, 503, 503}, 3, "it answered 503"},
		"refused":          {[]int{404}, 1, "it answered 404"},
		"redirected":       {[]int{307}, 1, "it answered 307, and redirects are not followed; give the final URL"},
		"silent":           {[]int{silence}, 1, "it did not answer in time"},
	} {
		t.Run(name, func(t *testing.T) {
			var attempts atomic.Int64
			receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if string(body) != `{"text":"hello"}` || r.Header.Get("Content-Type") != "application/json" || r.URL.Path != "/secret" {
					t.Errorf("got %s at %s", body, r.URL)
				}
				answer := c.answers[min(int(attempts.Add(1)), len(c.answers))-1]
				if answer == silence {
					<-r.Context().Done()
					return
				}
				w.Header().Set("Location", "/elsewhere")
				w.Header().Set("Retry-After", "86400")
				w.WriteHeader(answer)
			}))
			sender := Sender{Timeout: time.Minute, Pause: time.Millisecond, Retries: 2}
			if c.answers[0] == silence {
				sender = Sender{Timeout: time.Second}
			}
			var got string
			if err := sender.Post(t.Context(), receiver.URL+"/secret", map[string]string{"text": "hello"}); err != nil {
				got = err.Error()
			}
			if receiver.Close(); got != c.want || int(attempts.Load()) != c.attempts {
				t.Errorf("got %q after %d attempts, want %q after %d", got, attempts.Load(), c.want, c.attempts)
			}
		})
	}
}

func TestErrorsLeaveTheAddressOut(t *testing.T) {
	hangUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangUp.Close()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	for _, address := range []string{hangUp.URL + "/secret", untrusted.URL + "/secret", hangUp.URL + "/secret%zz"} {
		err := Sender{Timeout: time.Minute}.Post(t.Context(), address, "")
		if err == nil || strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("got %v", err)
		}
	}
}
