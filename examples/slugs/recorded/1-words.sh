#!/bin/sh
echo "Replaying recorded edits: T1, with its test."
cat > slugs.py <<'END'
import re


def slug(title):
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
END
cat >> tests/test_slugs.py <<'END'

    def test_words(self):
        self.assertEqual(slug("Hello, big world!"), "hello-big-world")
END
