package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/terrace/terrace/blueprint/value"
)

const ctxName = "ctx"

const ctxUsage = `Usage: ctx [-j] [-t SECONDS] [--json-arg-prefix @] [--socket-url URL] ARG...

An argument that starts with @ is JSON, and any other is a string. -j prints JSON.

  ctx node id | name | type | properties [PATH]
  ctx instance id | index | host-ip
  ctx instance runtime-properties [PATH [VALUE] | get KEY [DEFAULT] | pop KEY]
  ctx source | target  node ... | instance ...
  ctx deployment id | blueprint id | execution-id | workflow-id | type
  ctx operation name | retry-number | max-retries
  ctx logger debug | info | warning | error  MESSAGE
  ctx download-resource[-and-render] PATH [TARGET] ['@{"template_variables": {...}}']
  ctx get-resource[-and-render] PATH
  ctx abort-operation [MESSAGE] | retry-operation [MESSAGE [@SECONDS]] | returns VALUE
`

// IsCtx reports whether the program was started as the ctx command.
func IsCtx(argv0 string) bool { return filepath.Base(argv0) == ctxName }

// Ctx is the ctx command. It takes the arguments after the program's name, and returns the exit code.
func Ctx(args []string, stdout, stderr io.Writer) int {
	if len(args) == 1 && args[0] == renderFlag {
		return runRenderer(os.Stdin, stdout)
	}
	output, err := runCtx(args)
	if err == nil {
		_, err = io.WriteString(stdout, output)
	}
	if err == nil {
		return 0
	}
	if !errors.Is(err, errDecided) {
		fmt.Fprintln(stderr, "ctx:", err)
	}
	return 1
}

func runCtx(args []string) (string, error) {
	line, err := parseCtxLine(args)
	if err != nil || line.help {
		return ctxUsage, err
	}
	result, err := line.send()
	switch number, _ := result.AsFloat(); {
	case err != nil:
		return "", err
	case line.jsonOutput:
		return spacedJSON(result), nil
	case result.IsTrue():
		return "True", nil
	case result.IsEmpty() || result.Kind() == value.KindBool || result.IsNumber() && number == 0:
		return "", nil // Scripts test for these with -z.
	}
	return variableText(result), nil
}

type ctxLine struct {
	words                          []string
	jsonPrefix, socketURL, timeout string
	jsonOutput, help               bool
}

// parseCtxLine takes only exact option names for options, since messages and
// values such as "--> done" and "-5" start with dashes too.
func parseCtxLine(args []string) (ctxLine, error) {
	line := ctxLine{jsonPrefix: "@", socketURL: os.Getenv(socketVariable), timeout: "30"}
	options := map[string]*string{
		"-t": &line.timeout, "--timeout": &line.timeout, "--json-arg-prefix": &line.jsonPrefix, "--socket-url": &line.socketURL,
	}
	for i := 0; i < len(args); i++ {
		name, text, joined := strings.Cut(args[i], "=")
		switch option := options[name]; {
		case args[i] == "--":
			line.words = append(line.words, args[i+1:]...)
			return line, nil
		case args[i] == "-j" || args[i] == "--json-output":
			line.jsonOutput = true
		case i == 0 && (args[i] == "-h" || args[i] == "--help"):
			line.help = true
		case option == nil:
			line.words = append(line.words, args[i])
		case joined:
			*option = text
		case i+1 == len(args):
			return line, fmt.Errorf("%s needs a value", name)
		default:
			i++
			*option = args[i]
		}
	}
	return line, nil
}

func (l ctxLine) request() (request, error) {
	if len(l.words) == 0 {
		return request{}, errors.New("nothing was asked; see ctx --help")
	}
	args := make([]value.Value, len(l.words))
	for i, word := range l.words {
		args[i] = value.String(word)
		if text, isJSON := strings.CutPrefix(word, l.jsonPrefix); isJSON && l.jsonPrefix != "" {
			var err error
			if args[i], err = value.ParseJSON([]byte(text)); err != nil {
				return request{}, fmt.Errorf("argument %d starts with %s but is not JSON (%w); for such text, set another --json-arg-prefix", i+1, l.jsonPrefix, err)
			}
		}
	}
	dir, _ := os.Getwd() // A script may have removed its own directory.
	return request{Args: value.List(args...).JSON(), Dir: dir}, nil
}

func (l ctxLine) send() (value.Value, error) {
	asked, err := l.request()
	if err != nil {
		return value.Null(), err
	}
	timeout, err := time.ParseDuration(l.timeout + "s")
	if err != nil {
		return value.Null(), fmt.Errorf("the timeout %q is not a number of seconds", l.timeout)
	}
	socket, found := strings.CutPrefix(l.socketURL, socketScheme)
	if !found {
		return value.Null(), fmt.Errorf("this works only inside an operation's script, where %s is set", socketVariable)
	}
	reply, err := exchange(socket, asked, timeout)
	switch {
	case err != nil:
		return value.Null(), fmt.Errorf("the operation does not answer, and may have ended: %w", err)
	case reply.Error != "":
		return value.Null(), errors.New(reply.Error)
	case reply.Failing:
		return value.Null(), errDecided
	}
	return value.ParseJSON(reply.Result)
}

func exchange(socket string, asked request, timeout time.Duration) (reply response, err error) {
	connection, err := net.Dial("unix", socket)
	if err != nil {
		return reply, err
	}
	defer connection.Close()
	if err := errors.Join(connection.SetDeadline(time.Now().Add(timeout)), json.NewEncoder(connection).Encode(asked)); err != nil {
		return reply, err
	}
	err = json.NewDecoder(connection).Decode(&reply)
	return reply, err
}
