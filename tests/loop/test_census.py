"""Reading tests in several languages, and noticing when they lose strength."""

import pytest

from kelix_action.loop.census import cases_in, weakening
from kelix_action.loop.pattern_cases import silences_go_package
from kelix_action.loop.suite_output import gain
from kelix_action.system.transcript import TAIL_BYTES

GO = 'package c\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 1) != 2 {\n\t\tt.Errorf("sum")\n\t}\n}\n'
JAVA = "class CalcTest {\n  @Test\n  void adds() {\n    assertEquals(2, add(1, 1));\n  }\n}\n"
JEST = "describe('calc', () => {\n  it('adds', () => {\n    expect(add(1)).toBe(1);\n  });\n});\n"
RSPEC = "describe Calc do\n  it 'adds' do\n    expect(add(1, 1)).to eq(2)\n  end\nend\n"
SHELL = '#!/bin/sh\nset -e\n[ "$(./add 1 1)" = 2 ]\n./add 1 2 | grep 3\n'
UNITTEST = "class T(TestCase):\n    def test_add(self):\n        self.assertEqual(add(0, 0), 0)\n"
TABLE = "@pytest.mark.parametrize('n', [1, 2])\ndef test_add(n):\n    assert add(n, 0) == n\n"
GO_TABLE = GO.replace(
    "\tif", "\tfor _, c := range []row{\n\t\t{1, 1},\n\t\t{\n\t\t\ta: 2,\n\t\t},\n\t} {}\n\tif"
)
GO_ROWS = "\t\t{1, 1},\n\t\t{\n\t\t\ta: 2,\n\t\t},\n"
EACH = "it.each([\n  [1, 1],\n  [2, 2],\n])('adds', (a, b) => {\n  expect(add(a)).toBe(b);\n});\n"
SNAPSHOT = "exports[`adds 1`] = `2`;\n\nexports[`adds 2`] = `4`;\n"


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
        ("c_test.go", GO, "TestAdd", "testAdd", "skips"),
        ("c_test.go", GO, "package c", "//go:build never\n\npackage c", "skips"),
        ("c_test.go", GO_TABLE, "\t\t{1, 1},\n", "", "fewer"),
        ("c_test.go", GO_TABLE, "\t\t{\n\t\t\ta: 2,\n\t\t},\n", "", "fewer"),
        (
            "api.rs",
            "#[test]\nfn adds() {\n    assert!(add());\n}\n",
            "#[test]",
            "#![cfg(x)]\n#[test]",
            "skips",
        ),
        ("c.test.js", EACH, "  [2, 2],\n", "", "fewer"),
        ("c_test.go", GO_TABLE, GO_ROWS, "", "fewer"),
        ("c.test.js", JEST, "toBe(1)", "toBeDefined()", "fewer"),
        ("c.test.js.snap", SNAPSHOT, "exports[`adds 2`] = `4`;", "", "fewer"),
        ("test_c.py", TABLE, "== n", "is not None", "fewer"),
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
        ("c_test.go", GO_TABLE, "{1, 1}", "{1, 0}"),
        ("c.test.js", EACH, "[2, 2]", "[\n    2,\n    2,\n  ]"),
        ("c.test.js.snap", SNAPSHOT, "adds", "sums"),
        ("c_test.go", GO_TABLE, "\n\t", "\n\t\t"),
        ("c_test.go", GO_TABLE, f"[]row{{\n{GO_ROWS}\t}}", "shared"),
        ("c.test.js", EACH, "[\n  [1, 1],\n  [2, 2],\n]", "shared"),
        ("test_c.py", TABLE.replace("== n", "is None"), "is None", "is not None"),
        ("test_c.py", TABLE, "== n", "== n and add(n, n) is not None"),
        ("c.test.js", JEST.replace("toBe(1)", "toBeUndefined()"), "Undefined", "Defined"),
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


@pytest.mark.parametrize(("function", "is_kept"), [("Add", True), ("Sub", False)])
def test_a_row_may_become_a_test_of_the_same_function(function, is_kept):
    own = GO.removeprefix("package c").replace("TestAdd", "TestOne").replace("Add(1", f"{function}(0")
    after = GO_TABLE.replace("\t\t{1, 1},\n", "") + own

    assert (lost("c_test.go", GO_TABLE, GO_TABLE, after) == "") == is_kept


@pytest.mark.parametrize(
    ("path", "runs"),
    [
        ("c_plan9_test.go", False),
        ("_c_test.go", False),
        ("testdata/c_test.go", False),
        ("a/c_linux_test.go", True),
    ],
)
def test_go_runs_only_some_files(path, runs):
    before, after = ({name: cases_in(name, GO.encode())} for name in ("c_test.go", path))

    assert (weakening(before, after) == "") == runs


@pytest.mark.parametrize(
    ("source", "silences"),
    [
        ("func TestMain(m *testing.M) {}", True),
        ("func TestMain(*testing.M) {\n\tprepare()\n}", True),
        ("func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}", True),
        ("func init() { os.Exit(0) }", True),
        ("func TestMain(m *testing.M) {\n\tif x {\n\t\tprepare()\n\t}\n\tos.Exit(m.Run())\n}", False),
        ("func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }", False),
        ("func init() {\n\tprepare()\n}\n\nfunc TestHelperProcess(t *testing.T) {\n\tos.Exit(0)\n}", False),
    ],
)
def test_a_go_package_can_be_made_to_pass_at_start_up(source, silences):
    assert silences_go_package(f"package c\n\n{source}\n".encode()) == silences


@pytest.mark.parametrize(
    "report",
    [
        "{} passed, 2 deselected in 0.03s",
        "======== {} passed in 61.20s (0:01:01) ========",
        "Test Suites: 9 passed, 9 total\nTests:       2 skipped, {} passed, 14 total",
        " Test Files  9 passed (9)\n      Tests  \x1b[32m{} passed\x1b[39m | 2 skipped (14)",
        "test result: ok. {} passed; 0 failed; 0 ignored; finished in 0.00s\n\ntest result: ok. 0 passed; 0 failed",
        "# tests 14\n# pass {}\n# fail 0",
        "  {} passing (8ms)",
        "{} examples, 0 failures",
        "Ran {} tests in 0.001s\n\nOK",
        "[INFO] Tests run: 5, Failures: 0, Skipped: 0, Time elapsed: 1 s\n[INFO] Tests run: {}, Failures: 0, Errors: 0, Skipped: 0",
    ],
)
def test_runners_say_how_many_tests_passed(report):
    nine, twelve = (f"...\n{report.format(count)}\n" for count in (9, 12))

    assert (gain(twelve, nine), gain(nine, twelve), gain(nine, nine)) == (-3, 3, 0)
    assert (gain(twelve + twelve, nine), gain("ok", "ok")) == (None, None)
    cut = "." * TAIL_BYTES + "\n"
    assert gain(cut + twelve + nine, cut + nine + nine) is None
