package script

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/plugins"
	"github.com/terrace/terrace/plugins/source"
)

// resource serves get_resource and download_resource, each with or without rendering.
func (s *session) resource(ctx context.Context, c call) (value.Value, error) {
	downloads := strings.HasPrefix(c.path, "download")
	names := []string{"resource_path", "template_variables"}
	if downloads {
		names = []string{"resource_path", "target_path", "template_variables"}
	}
	args, err := c.bind(names...)
	if err != nil {
		return value.Null(), err
	}
	name, variables := args.Get("resource_path").Text(), args.Get("template_variables")
	if name == "" {
		return value.Null(), fmt.Errorf("%s needs the path of a resource", c.path)
	}
	content, err := s.runner.read(ctx, s.op, name)
	if _, absent := errors.AsType[*plugins.FinalError](err); absent {
		err = &statusError{http.StatusNotFound, err.Error()}
	}
	if err != nil {
		return value.Null(), err
	}
	if strings.HasSuffix(c.path, "render") || !variables.IsEmpty() {
		if content, err = s.render(ctx, content, variables); err != nil {
			return value.Null(), fmt.Errorf("cannot render %s: %w", source.Redact(name), err)
		}
	}
	if !downloads {
		return value.String(string(content)), nil
	}
	return s.save(content, fileName(name), args.Get("target_path").Text(), c.dir)
}

// save writes a resource and returns its path. Without a target, the file lasts
// until the execution ends, since scripts pass such paths to later operations.
func (s *session) save(content []byte, name, target, clientDir string) (value.Value, error) {
	if target == "" {
		dir, err := s.runner.workspace.newDirectory()
		if err != nil {
			return value.Null(), err
		}
		target = filepath.Join(dir, name)
	}
	file := target
	if !filepath.IsAbs(file) {
		file = filepath.Join(clientDir, target)
	}
	// The script may go on to run the file.
	return value.String(target), writeRunnable(file, content, 0o644)
}
