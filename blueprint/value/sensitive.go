package value

// Mask stands in for a sensitive value wherever one is shown.
const Mask = "(sensitive)"

// Sensitive returns v marked as not to be shown.
func (v Value) Sensitive() Value { return v.SensitiveIf(true) }

// SensitiveIf marks v if mark is true. It never removes a mark.
func (v Value) SensitiveIf(mark bool) Value {
	v.sensitive = v.sensitive || mark
	return v
}

// IsSensitive reports whether v as a whole is sensitive.
func (v Value) IsSensitive() bool { return v.sensitive }

// HasSensitive reports whether any part of v is sensitive.
func (v Value) HasSensitive() bool { return v.contains(Value.IsSensitive) }

// Masked returns v with [Mask] in place of each sensitive part.
func (v Value) Masked() Value {
	if !v.HasSensitive() {
		return v
	}
	return v.Transform(func(part Value) Value {
		if part.sensitive {
			return String(Mask)
		}
		return part
	})
}

// Revealed returns v with no part marked sensitive.
func (v Value) Revealed() Value {
	if !v.HasSensitive() {
		return v
	}
	return v.Transform(func(part Value) Value {
		part.sensitive = false
		return part
	})
}

// SensitiveTexts returns the text of every sensitive string and number in v.
func (v Value) SensitiveTexts() []string {
	if v.members == nil {
		if v.sensitive && v.kind != KindBool && v.text != "" {
			return []string{v.text}
		}
		return nil
	}
	var texts []string
	for at := range v.members.items {
		texts = append(texts, v.member(at).SensitiveTexts()...)
	}
	return texts
}

// String returns v as JSON with its sensitive parts masked, so that a value
// formatted into a message cannot leak.
func (v Value) String() string { return string(v.Masked().JSON()) }
