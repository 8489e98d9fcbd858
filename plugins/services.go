package plugins

import (
	"encoding/json"
	"errors"

	"github.com/terrace/terrace/blueprint/value"
)

// Blobs keeps content once, under the hexadecimal SHA-256 of its bytes.
type Blobs interface {
	// PutBlobs stores, in one transaction, those of the digests that it lacks,
	// calling read for each of them.
	PutBlobs(digests []string, read func(digest string) ([]byte, error)) error
	Blob(digest string) ([]byte, error)
}

// Keeper is one instance's durable, encrypted storage. A write is on disk when
// it returns. During a preview, records and states that are written are dropped
// unless they go through [Keeper.Lasting].
type Keeper interface {
	Blobs
	// Record returns the zero Record if there is none, and setting that removes it.
	Record() (Record, error)
	SetRecord(Record) error
	// State returns the newest Terraform state, or nil.
	State() ([]byte, error)
	// SaveState takes in a state. One that is not whole gives [ErrTornState].
	// Unless mode is [Overwrite], an older serial or another lineage gives
	// [ErrStaleState]. Saving the newest state again adds no version.
	SaveState(state []byte, mode SaveMode) error
	// Claim reserves a state location for this instance, or names the instance
	// that has it. The empty location gives the claim up.
	Claim(location string) error
	// Lasting returns a keeper whose writes hold even during a preview, for
	// taking in what an interrupted run left behind.
	Lasting() Keeper
	// Custody returns the lasting keeper of one command that may change the state. The token names that command.
	Custody(token string) Custody
	// Address lets another process open the lasting keeper. It may hold the
	// store's password, so it travels by a pipe: never in a file, arguments or the environment.
	Address() string
}

// Custody keeps other machines away from an instance while its newest state may
// be only on this one. On a store that no other machine shares, it is a plain keeper.
type Custody interface {
	Keeper
	// Take comes before the command starts in a directory. It fails if another
	// command has custody, or unless the command startsFrom the newest state.
	// Until leave is called, or the process dies, others wait; after that they are refused.
	// The channel is closed if the store has been out of reach for so long that the command should stop.
	Take(dir string, startsFrom func(state []byte) bool) (lost <-chan struct{}, leave func(), err error)
	// Return ends the custody, from any process, once the command's results are in.
	Return() error
}

// Record is what a plugin remembers of an instance.
type Record struct {
	// Data is the plugin's own. It is a stored format: later versions must read it.
	Data json.RawMessage `json:"data"`
	// Trees lists the ids of the trees that Data refers to, so that they are kept.
	Trees []string `json:"trees"`
	// Live is set while real resources may exist.
	Live bool `json:"live"`
}

// SaveMode says how a state joins the kept versions.
type SaveMode int

// The modes.
const (
	// Checkpoint is a state in mid-command; the next save replaces it.
	Checkpoint SaveMode = iota
	// Version is the state at the end of a command.
	Version
	// Overwrite is a version that the user asked for, whatever came before.
	Overwrite
)

// Errors of [Keeper.SaveState].
var (
	ErrTornState  = errors.New("not a whole Terraform state")
	ErrStaleState = errors.New("the state does not follow the stored one")
)

// Secrets is the store of named secrets.
type Secrets interface {
	// Secret returns a sensitive value, and whether the secret exists.
	Secret(key string) (value.Value, bool, error)
	// SetSecret creates or updates a secret.
	SetSecret(key string, secret value.Value) error
	// DeleteSecret succeeds if there is no such secret.
	DeleteSecret(key string) error
}

// RescueDir holds, inside [Execution.Dir], what could not go into the store and must never be deleted.
const RescueDir = ".rescued"
