package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// connections bounds the requests under way at once.
const connections = 64

// server is a terrace server in a process of its own.
type server struct {
	URL, Token string
	process    *exec.Cmd
	client     *http.Client
}

func startServer(binary, home string) (*server, error) {
	s := &server{
		process: exec.Command(binary, "server", "--listen", "127.0.0.1:0", "--json", "--quiet", "--home", home),
		client:  &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}, Timeout: time.Minute},
	}
	s.process.Stderr = os.Stderr
	output, err := s.process.StdoutPipe()
	if err == nil {
		err = s.process.Start()
	}
	if err == nil {
		err = json.NewDecoder(output).Decode(s)
	}
	return s, err
}

func (s *server) stop() error {
	return errors.Join(s.process.Process.Signal(os.Interrupt), s.process.Wait())
}

func (s *server) ask(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, s.URL+"/api/v3.1"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth("", s.Token)
	answer, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err == nil && answer.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, answer.Status, text)
	}
	return text, err
}

func (s *server) askFor(into any, method, path, body string) error {
	text, err := s.ask(method, path, body)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func (s *server) expectExecutions(status string, count int) error {
	var page struct{ Items []struct{} }
	if err := s.askFor(&page, "GET", "/executions?status="+status, ""); err != nil || len(page.Items) == count {
		return err
	}
	return fmt.Errorf("%d executions are %s, not %d", len(page.Items), status, count)
}

// reportMemory gives the resident size, and the part of it that is not the binary's own pages, which all its processes share.
func (s *server) reportMemory(when string, rest time.Duration) error {
	s.client.CloseIdleConnections()
	time.Sleep(rest)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	if err != nil {
		return fmt.Errorf("memory is measured only on Linux: %w", err)
	}
	megabytes := func(field string) float64 {
		_, after, _ := strings.Cut(string(status), field+":")
		kibibytes, _ := strconv.ParseFloat(strings.Fields(after)[0], 64) // the kernel wrote it
		return kibibytes * 1024 / 1e6
	}
	fmt.Printf("| Memory %s: resident, and private | %.0f MB, %.0f MB |\n", when, megabytes("VmRSS"), megabytes("RssAnon"))
	return nil
}
