package script

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"

	"github.com/terrace/terrace/blueprint/value"
)

// template is a Jinja text with all that it can read.
type template struct {
	Text           []byte
	Ctx, Variables value.Value
	// Unresolved says, for each member of Ctx, why a part of it would be unknown.
	Unresolved map[string]string
}

func (t template) fill() (rendered []byte, err error) {
	// The library panics on such things as % between strings.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("an expression cannot be evaluated (%v); to format text, use the format filter instead of %%", cause)
		}
	}()
	const id = "/template"
	loader := loaders.MustNewMemoryLoader(map[string]string{id: string(t.Text)})
	parsed, err := exec.NewTemplate(id, config.New(), loader, jinjaEnvironment())
	if err != nil {
		// The outer error quotes the whole template.
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	var misread error
	object := exec.NewDict()
	for name, part := range t.Ctx.Entries() {
		unknown := unreadable{reason: errors.New(t.Unresolved[name]), read: &misread}
		object.Pairs = append(object.Pairs, &exec.Pair{Key: exec.AsValue(name), Value: exec.AsValue(toJinja(part, unknown))})
	}
	names := map[string]any{"ctx": object}
	for name, variable := range t.Variables.Entries() {
		names[name] = toJinja(variable, unreadable{})
	}
	rendered, err = parsed.ExecuteToBytes(exec.NewContext(names))
	return rendered, cmp.Or(misread, err)
}

// unreadable stands for a property that failed to evaluate. As an error it fails
// an expression, and it notes when it is printed as part of something larger.
type unreadable struct {
	reason error
	read   *error
}

func (u unreadable) Error() string { return u.reason.Error() }

func (u unreadable) String() string {
	*u.read = u.reason
	return ""
}

func toJinja(v value.Value, unknown unreadable) any {
	switch v.Kind() {
	case value.KindNull:
		return nil
	case value.KindUnknown:
		return unknown
	case value.KindBool:
		return v.IsTrue()
	case value.KindInt:
		if number, fits := v.AsInt(); fits {
			return number
		}
	case value.KindFloat:
		number, _ := v.AsFloat()
		return number
	case value.KindList:
		items := make([]any, 0, v.Len())
		for _, item := range v.Items() {
			items = append(items, toJinja(item, unknown))
		}
		return items
	case value.KindMap:
		if v.Len() == 0 {
			return map[string]any{} // The library takes an empty Dict for true.
		}
		dict := exec.NewDict()
		for key, item := range v.Entries() {
			dict.Pairs = append(dict.Pairs, &exec.Pair{Key: exec.AsValue(key), Value: exec.AsValue(toJinja(item, unknown))})
		}
		return dict
	}
	return v.Text()
}
