package domain

import (
	"path"
	"strings"
	"testing"
)

func TestURLsAreReadIntoOneForm(t *testing.T) {
	for text, want := range map[string]string{
		" HTTPS://Shop.Example.:0443\n":      "https://shop.example/",
		"http://shop.example:80/a b?q=é x#f": "http://shop.example/a%20b?q=%C3%A9%20x",
		"http://[::1]:8080/a%2Fb/..c":        "http://[::1]:8080/a%2Fb/..c",
	} {
		if u, err := ParseURL(text); err != nil || u.String() != want {
			t.Errorf("%q: got %v (%v), want %s", text, u, err, want)
		}
	}
}

func TestURLsThatServersReadDifferentlyAreRefused(t *testing.T) {
	for cause, texts := range map[string][]string{
		"starts with": {"", "shop.example/a", "file:///etc", "https://", "https:shop.example"},
		"password":    {"https://shop.example@other.example/"},
		"ASCII":       {"https://shöp.example/", "https://*.example/"},
		"host name":   {"https://./", "https://shop.example../", "https://a..b/"},
		"port":        {"https://a:0/", "https://a:65536/"},
		"UTF-8":       {"https://a/?q=\xff"},
		"segment": {"https://a/b/../c", "https://a/b/./c", "https://a/b/%2e%2E/c", "https://a/b/..%2fc", `https://a/b/..\c`, "https://a/b/..;x/c",
			"https://a/b/%252e%252e/c", "https://a/b/x%252f..%252f..%252fc", "https://a/b/..%20/c"},
	} {
		for _, text := range texts {
			_, err := ParseURL(text)
			wantInvalidInput(t, text, err, cause)
		}
	}
	if _, err := ParseURL("https://a/" + strings.Repeat("é", 1000)); err == nil || AsError(err).Code != LimitExceeded {
		t.Errorf("a URL that escapes make too long: %v", err)
	}
}

func TestPrefixesMatchSchemeHostPortAndWholeSegments(t *testing.T) {
	var grant Grant
	for _, text := range []string{"Shop.example/api/*", "http://127.0.0.1:8080/"} {
		prefix, err := ParseURLPrefix(text)
		if grant.URLs = append(grant.URLs, prefix); err != nil {
			t.Fatal(err)
		}
	}
	open := Grant{URLs: append([]string{AnyURL}, grant.URLs...)}
	for text, want := range map[string][2]Reach{
		"https://shop.example/api":            {Named, Named},
		"https://SHOP.example:443/api/x?y":    {Named, Named},
		"http://127.0.0.1:8080/x":             {Named, Named},
		"https://shop.example/api2":           {Forbidden, PublicOnly},
		"https://shop.example/api%2Fx":        {Forbidden, PublicOnly},
		"https://shop.example:444/api":        {Forbidden, PublicOnly},
		"https://shop.example.other.test/api": {Forbidden, PublicOnly},
		"http://shop.example/api":             {Forbidden, Forbidden},
		"http://127.0.0.1:808/":               {Forbidden, Forbidden},
	} {
		if u, err := ParseURL(text); err != nil || [2]Reach{grant.Reach(u), open.Reach(u)} != want {
			t.Errorf("%s does not have the reaches %v (%v)", text, want, err)
		}
	}
	for _, text := range []string{"a.example/x?y", "a.example/x?", "a.example/*/x"} {
		_, err := ParseURLPrefix(text)
		wantInvalidInput(t, text, err, "query or a wildcard")
	}
}

func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{"https://a.example/api/x?y=é#z", "http://[::ffff:1.2.3.4]:080/%2e/", "https://a.example/api//%2f", "HTTP://A.:/*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if prefix, err := ParseURLPrefix(text); err == nil {
			if again, err := ParseURLPrefix(prefix); again != prefix {
				t.Fatalf("prefix %q reads back as %q (%v)", prefix, again, err)
			}
		}
		u, err := ParseURL(text)
		if err != nil {
			return
		}
		if again, err := ParseURL(u.String()); err != nil || again.String() != u.String() {
			t.Fatalf("%q reads back as %v (%v)", u, again, err)
		}
		if (&Grant{URLs: []string{"https://a.example/api"}}).Reach(u) == Named && (u.Hostname() != "a.example" || !strings.HasPrefix(path.Clean(u.Path)+"/", "/api/")) {
			t.Fatalf("%q leaves the prefix", u)
		}
	})
}
