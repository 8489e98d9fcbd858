package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/terrace/terrace/blueprint"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/store"
)

// Validate parses a blueprint where it lies and checks it against its modules.
// It opens a library only if the blueprint imports a stored one. The warnings come
// even with an error, which is [blueprint.Diagnostics] if the blueprint is at fault.
func Validate(ctx context.Context, config Config, at deploy.Address, openLibrary func() (deploy.Library, error)) (_ *blueprint.Blueprint, warnings blueprint.Diagnostics, err error) {
	dir, err := at.Open(ctx, config.Fetcher)
	if err != nil {
		return nil, nil, err
	}
	closers := []func() error{dir.Close}
	defer func() {
		for _, release := range closers {
			if closeErr := release(); closeErr != nil {
				err = errors.Join(err, closeErr)
			}
		}
	}()
	open := sync.OnceValues(func() (deploy.Library, error) {
		library, err := openLibrary()
		if closer, ok := library.(io.Closer); ok && err == nil {
			closers = append(closers, closer.Close)
		}
		return library, err
	})
	files := os.DirFS(dir.Path)
	parsed, err := blueprint.ParsePartly(dir.Source(ctx, files, config.Fetcher, open, new(store.Imports)))
	if parsed == nil {
		return nil, nil, err
	}
	warnings, more := config.Plugins.Inspect(parsed, files)
	if err == nil {
		return parsed, warnings, more
	}
	// Warnings about a blueprint that was read only in part may follow from its errors.
	first, _ := errors.AsType[blueprint.Diagnostics](err)
	further, _ := errors.AsType[blueprint.Diagnostics](more)
	return nil, nil, append(first, further...)
}
