#!/bin/sh
echo "Replaying recorded edits: T2, with its test."
cat > slugs.py <<'END'
import re
import unicodedata


def slug(title):
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower()))
END
cat >> tests/test_slugs.py <<'END'

    def test_accents(self):
        self.assertEqual(slug("Crème brûlée"), "creme-brulee")
END
