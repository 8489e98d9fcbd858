package conceal

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/terrace/terrace/blueprint/value"
)

func randomText(random *rand.Rand, alphabet string, least, most int) string {
	letters, text := []rune(alphabet), ""
	for range least + random.IntN(most-least+1) {
		text += string(letters[random.IntN(len(letters))])
	}
	return text
}

// So small an alphabet makes secrets overlap, touch and contain each other.
func TestExactlyTheSecretsAreMasked(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 2))
	for range 2000 {
		secrets := []string{randomText(random, "XYé", 4, 6), randomText(random, "XYé", 4, 6), randomText(random, "XYé", 4, 6)}
		text := randomText(random, "XYé", 0, 40)
		covered := make([]bool, len(text))
		for at := range text {
			for _, secret := range secrets {
				for offset := range len(secret) {
					if strings.HasPrefix(text[at:], secret) {
						covered[at+offset] = true
					}
				}
			}
		}
		var readable []byte
		for at, secret := range covered {
			if !secret {
				readable = append(readable, text[at])
			}
		}
		if got := New(secrets...).Text(text); strings.ReplaceAll(got, value.Mask, "") != string(readable) {
			t.Fatalf("with %q, %q gives %q", secrets, text, got)
		}
	}
}

func TestEncodedSecretsAreMasked(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 3))
	for range 500 {
		secret := "<" + randomText(random, `abc019 "\/&+=%é😀`, 8, 30) + ">"
		set := New(secret)
		quoted, _ := json.Marshal(secret)
		for _, form := range []string{secret, strings.Trim(string(quoted), `"`), url.QueryEscape(secret), base64.StdEncoding.EncodeToString([]byte(secret))} {
			if got := set.Text("a " + form + " b"); got != "a "+value.Mask+" b" {
				t.Fatalf("%q as %q gives %q", secret, form, got)
			}
		}
		// Each end of the secret may share one digit with its neighbour.
		before, after := randomText(random, "user:", 0, 7), randomText(random, "\n}", 0, 3)
		login := base64.RawStdEncoding.EncodeToString([]byte(before + secret + after))
		head, tail, masked := strings.Cut(set.Text(login), value.Mask)
		if !masked || 6*len(head) > 8*len(before)+5 || 6*len(tail) > 8*len(after)+10 {
			t.Fatalf("%q in %q leaves %q and %q", secret, login, head, tail)
		}
	}
}

func TestShortBlankAndManyLinedSecrets(t *testing.T) {
	set := New("pw", "42", " \n", "", "padded\n", "{\n  first long line\r\n  second long line\n}", "my café😀")
	for text, want := range map[string]string{
		"pw=pw, upward":              "(sensitive)=(sensitive), upward",
		"42 added \n}":               "42 added \n}",
		"[padded]":                   "[(sensitive)]",
		"> second long line":         "> (sensitive)",
		`my caf\u00e9\ud83d\ude00`:   "(sensitive)",
		"my%20caf%C3%A9%F0%9F%98%80": "(sensitive)",
	} {
		if got := set.Text(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestValuesTeachAndAreMarked(t *testing.T) {
	set := New()
	set.Value(value.List(value.String("hunter2"), value.Int(314159)).Sensitive())
	given, err := value.ParseJSON([]byte(`{"url": "db://hunter2@host", "pin": 314159, "port": 3141590, "by hunter2": ["plain"]}`))
	if err != nil {
		t.Fatal(err)
	}
	want := `{"url":"(sensitive)","pin":"(sensitive)","port":3141590,"by (sensitive)":["plain"]}`
	if got := string(New(set.Secrets()...).Masked(given).JSON()); got != want {
		t.Errorf("got %s", got)
	}
	if !set.Value(given).Revealed().Equal(given) {
		t.Error("marking has changed the value")
	}
}
