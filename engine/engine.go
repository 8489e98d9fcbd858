// Package engine is the service behind every command.
//
// Its methods take plain requests and return what a user may see: secrets are
// masked here, unless the request says otherwise. Whatever changes a deployment
// holds that deployment's lock.
package engine

import (
	"path/filepath"
	"sync"

	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/engine/deploy"
	"github.com/terrace/terrace/engine/dispatch"
	"github.com/terrace/terrace/engine/lock"
	"github.com/terrace/terrace/plugins/source"
	"github.com/terrace/terrace/store"
)

// Config says where an engine keeps things, and what it can run. Paths are absolute.
type Config struct {
	Home, WorkDir, KeyFile string
	// StoreURL, if set, names the PostgreSQL database that holds the store. It may hold a password.
	StoreURL   string
	Fetcher    source.Fetcher
	Plugins    deploy.Plugins
	Repository Repository
	// Serving is set in a server or a worker. A server takes promised runs over instead of declaring them dead.
	Serving bool
	// Dispatch has workers run every operation that they can, if the store is shared.
	// Without it they get only the nodes that have a worker_queue.
	Dispatch bool
}

// Place says where the store is.
func (c Config) Place() store.Place {
	return store.Place{Dir: c.Home, KeyFile: c.KeyFile, URL: c.StoreURL, Service: c.Serving}
}

// Engine is an open home. It is safe for concurrent use.
type Engine struct {
	config  Config
	store   *store.Store
	catalog *deploy.Catalog
	locks   lock.Set
	// running holds, by execution id, what is known of each run that is [underWay].
	running *sync.Map
	// dispatcher is nil unless the store is shared.
	dispatcher *dispatch.Dispatcher
	// wary is that of the [Caller].
	wary bool
}

// Open opens a home, creating it on first use.
func Open(config Config) (*Engine, error) {
	s, err := config.Place().Open()
	if err != nil {
		return nil, err
	}
	var dispatcher *dispatch.Dispatcher
	if s.Shared() {
		dispatcher = dispatch.New(s)
	}
	return &Engine{
		dispatcher: dispatcher,
		config:     config,
		store:      s,
		running:    new(sync.Map),
		catalog: &deploy.Catalog{
			Store: s, Fetcher: config.Fetcher, Plugins: config.Plugins, Borrowed: borrow.New(config.Repository.Secrets, s.Fingerprint),
			Parsed: new(deploy.Parsed),
		},
		locks: lock.New(filepath.Join(config.Home, "locks"), s),
	}, nil
}

// Close releases the home.
func (e *Engine) Close() error {
	if e.dispatcher != nil {
		e.dispatcher.Close()
	}
	return e.store.Close()
}
