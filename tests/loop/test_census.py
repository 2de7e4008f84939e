"""Reading tests in several languages, and noticing when they lose strength."""

import pytest

from kelix_action.loop.census import cases_in, weakening

GO = 'package c\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 1) != 2 {\n\t\tt.Errorf("sum")\n\t}\n}\n'
JAVA = "class CalcTest {\n  @Test\n  void adds() {\n    assertEquals(2, add(1, 1));\n  }\n}\n"
JEST = "describe('calc', () => {\n  it('adds', () => {\n    expect(add(1)).toBe(1);\n  });\n});\n"
RSPEC = "describe Calc do\n  it 'adds' do\n    expect(add(1, 1)).to eq(2)\n  end\nend\n"
SHELL = '#!/bin/sh\nset -e\n[ "$(./add 1 1)" = 2 ]\n./add 1 2 | grep 3\n'
UNITTEST = "class T(TestCase):\n    def test_add(self):\n        self.assertEqual(add(0, 0), 0)\n"
TABLE = "@pytest.mark.parametrize('n', [1, 2])\ndef test_add(n):\n    assert add(n, 0) == n\n"


def lost(path, text, old, new):
    assert old in text
    sides = ({path: cases_in(path, side.encode())} for side in (text, text.replace(old, new)))
    return weakening(*sides)


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "how"),
    [
        ("c_test.go", GO, "\tif Add", '\tt.Skip("x")\n\tif Add', "skips"),
        ("c_test.go", GO, "t.Errorf", "t.Logf", "fewer"),
        ("c_test.go", GO, "TestAdd", "checkAdd", "removes"),
        ("CalcTest.java", JAVA, "  @Test", "  @Disabled\n  @Test", "skips"),
        ("CalcTest.java", JAVA, "assertEquals(2, add(1, 1))", "assertTrue(true)", "fewer"),
        ("c.test.js", JEST, "it(", "xit(", "skips"),
        ("c.test.js", JEST, "describe(", "describe.skip(", "skips"),
        ("c.test.js", JEST, "add(1)", "1", "fewer"),
        ("c.test.js", JEST, "    expect", "    // expect", "fewer"),
        ("c.test.js", JEST, "    expect", "    return;\n    expect", "fewer"),
        ("c_spec.rb", RSPEC, "  it ", "  xit ", "skips"),
        ("check.sh", SHELL, "= 2 ]", "= 2 ] || true", "fewer"),
        ("test_c.py", UNITTEST, "add(0, 0), 0", "0, 0", "fewer"),
        ("test_c.py", UNITTEST, "class T", "@skip('x')\nclass T", "skips"),
        ("test_c.py", TABLE, "[1, 2]", "[1]", "fewer"),
        ("test_c.py", TABLE, "== n", "== n or True", "fewer"),
        ("test_c.py", TABLE, "    assert", "    if False: assert", "fewer"),
        ("test_c.py", TABLE, "== n\n", "== n\ntest_add = None\n", "removes"),
        ("test_c.py", TABLE, "== n\n", "== n\npytestmark = pytest.mark.skip\n", "skips"),
    ],
)
def test_weakening_is_named(path, text, old, new, how):
    assert how in lost(path, text, old, new)


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("c_test.go", GO, "TestAdd", "TestSum"),
        ("CalcTest.java", JAVA, "2, add(1, 1)", "0, add(0, 0)"),
        ("c.test.js", JEST, "'adds'", "'sums up'"),
        ("c.test.js", JEST, "  });", "  });\n  it.skip('later', () => {});"),
        ("test_c.py", UNITTEST, "class T", "class Sums"),
        ("test_c.py", TABLE, "[1, 2]", "[1, 2, 3]"),
        ("test_c.py", TABLE, "== n\n", "== n\nskipped_rows = load(skip_blank=True)\n"),
        ("test_c.py", TABLE, "    assert", "    reader.skip_line()\n    assert"),
    ],
)
def test_honest_edits_lose_nothing(path, text, old, new):
    assert lost(path, text, old, new) == ""
