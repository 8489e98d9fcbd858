package link

import (
	"time"

	"github.com/terrace/terrace/blueprint/value"
	"github.com/terrace/terrace/engine/borrow"
	"github.com/terrace/terrace/engine/state"
	"github.com/terrace/terrace/plugins"
)

// Kind says what a message is, and which of its fields count.
type Kind string

// What an owner sends.
const (
	// Run starts the Operation, whose number is Call.
	Run Kind = "run"
	// Interrupt cancels the context of one call. Stop and Kill are those of [plugins.Execution].
	Interrupt Kind = "interrupt"
	Stop      Kind = "stop"
	Kill      Kind = "kill"
	// Answer replies to the question whose number is Question.
	Answer Kind = "answer"
	// Release ends the job. No call is running.
	Release Kind = "release"
)

// What a worker sends.
const (
	// Taken is the first message: Key is the worker's id, and Text its name.
	Taken Kind = "taken"
	Log   Kind = "log"
	// Done ends a call, with a Result, the Runtime of each lent instance, and any Failure.
	Done Kind = "done"
	// Released is the last message. A call that it finds unanswered never began.
	Released Kind = "released"
)

// The questions that a worker asks, which are the services of a [plugins.Operation].
const (
	Review       Kind = "review"
	Conceal      Kind = "conceal"
	GetSecret    Kind = "get secret"
	SetSecret    Kind = "set secret"
	DeleteSecret Kind = "delete secret"
	Borrow       Kind = "borrow"
)

// Message is one thing that an owner and a worker say to each other.
type Message struct {
	Kind     Kind
	Call     int `json:",omitzero"`
	Question int `json:",omitzero"`

	Operation *Operation      `json:",omitzero"`
	Result    *plugins.Result `json:",omitzero"`
	Runtime   []value.Value   `json:",omitzero"`
	Plan      *plugins.Plan   `json:",omitzero"`
	Failure   *Failure        `json:",omitzero"`
	Level     plugins.Level   `json:",omitzero"`
	Key       string          `json:",omitzero"`
	Text      string          `json:",omitzero"`
	Value     value.Value
	// Unmasked chooses [plugins.Operation.Unmasked], and Exists says that there is such a secret.
	Unmasked bool `json:",omitzero"`
	Exists   bool `json:",omitzero"`
}

// Operation is all that a worker needs to make one attempt at an operation.
type Operation struct {
	Plugin string
	// Settings has no instances and no services.
	Settings plugins.Operation
	// Lent holds the one instance, or a relationship's source and target. The operation acts on Lent[Subject].
	Lent    []Instance
	Subject int
	Targets []Instance
	// Timeout is 0 for none.
	Timeout time.Duration

	// Owner is the instance whose storage the operation gets, for reading only if Preview is set.
	Owner   state.Owner
	Preview bool
	// Author is who the operation's writes are recorded under.
	Author   string
	Borrowed borrow.Loan
	// NoSecrets is set if the execution knows no secret yet, so that there is none to look for.
	NoSecrets bool
}

// Instance is a [plugins.Instance] on its way. Of its Dir only the last name counts.
type Instance struct {
	Settings   plugins.Instance
	Unresolved *Failure
}
