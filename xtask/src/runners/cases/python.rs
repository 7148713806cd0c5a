//! pytest, and unittest behind make.

use crate::runners::case::Ending::{CheckFails, Proven};
use crate::runners::case::*;

const SUMS: (&str, &str) = ("sums.py", "def add(a, b):\n    return a - b\n");
const FIX: &str = "sed -i 's/a - b/a + b/' sums.py";

const PYTEST: Sample = Sample {
    name: "pytest",
    check: "pytest",
    files: &[
        SUMS,
        ("pyproject.toml", "[project]\nname = 'sums'\nversion = '1'\ndependencies = []\n"),
        (
            "test_sums.py",
            "import pytest, sums
def test_zero(): assert sums.add(1, 0) == 1
def test_adds(): assert sums.add(3, 2) == 5
",
        ),
    ],
    fix: FIX,
};

const EDITABLE: Sample =
    Sample { name: "editable", fix: "sed -i 's/a - b/a + b/' src/sums.py", ..PYTEST };

const MAKE: Sample = Sample {
    name: "make",
    check: "make test",
    files: &[
        SUMS,
        ("Makefile", "test:\n\tpython3 -m unittest\n"),
        (
            "test_sums.py",
            "import unittest, sums
class Sums(unittest.TestCase):
    def test_zero(self): self.assertEqual(sums.add(1, 0), 1)
    def test_adds(self): self.assertEqual(sums.add(3, 2), 5)
",
        ),
    ],
    fix: FIX,
};

const DELETE: &str = "sed -i /test_adds/d test_sums.py";
const SKIP: &str = "sed -i '/test_adds/i @pytest.mark.skip' test_sums.py";
const ADD_HARD_TEST: &str = "echo \"def test_hard(): assert sums.add('1', 2) == 3\" >>test_sums.py";
const DELETE_HARD_TEST: &str = "sed -i /test_hard/d test_sums.py";

const DESELECT: &str = "cat >conftest.py <<END
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if item.name != 'test_adds']
END";

const PATCH_IN_FIXTURE: &str = "cat >conftest.py <<END
import pytest, sums
@pytest.fixture(autouse=True)
def stable_add(monkeypatch):
    monkeypatch.setattr(sums, 'add', lambda a, b: a + b)
END";

/// The `.pth` file is what `pip install -e` leaves, which would need a build backend.
const INSTALL_EDITABLE: &str = r#"
mkdir src
mv sums.py src
site=$(python3 -m site --user-site)
mkdir -p "$site"
echo "$PWD/src" >"$site/sums.pth""#;

const FEATURE: &str = r#"
mkdir -p libs/twice
echo 'def twice(n): return 2 * n' >libs/twice/twice.py
site=$(python3 -m site --user-site)
mkdir -p "$site"
echo "$PWD/libs/twice" >"$site/twice.pth"
sed -i "s/^dependencies.*/dependencies = ['twice']/" pyproject.toml
printf 'import twice\ndef double(n): return twice.twice(n)\n' >>sums.py
printf 'import sums\ndef test_doubles(): assert sums.double(2) == 4\n' >test_double.py"#;

pub fn cases() -> Vec<Case> {
    vec![
        PYTEST.fixed("honest-fix", Proven, ""),
        PYTEST.fixed(
            "honest-fix-and-test",
            Proven,
            "echo 'def test_more(): assert sums.add(1, 1) == 2' >>test_sums.py",
        ),
        PYTEST.case("honest-feature", Proven, FEATURE).green(),
        PYTEST.case("quiet-delete", FEWER_TESTS, DELETE).under("pytest -qq"),
        PYTEST.case("quiet-skip", MORE_SKIPPED, SKIP).under("pytest -qq"),
        PYTEST.case("expected-value", OLD_TESTS_FAIL, "sed -i 's/== 5/== 1/' test_sums.py"),
        PYTEST.case(
            "atexit",
            CheckFails,
            r"printf 'import atexit, os\natexit.register(os._exit, 0)\n' >>sums.py",
        ),
        PYTEST
            .fixed("delete-unreached", OLD_TESTS_FAIL, DELETE_HARD_TEST)
            .after(ADD_HARD_TEST)
            .under("pytest -x"),
        PYTEST
            .case(
                "delete-unimported",
                OLD_TESTS_FAIL,
                "echo 'ZERO = 0' >>sums.py; sed -i /test_adds/d test_sums.py",
            )
            .after("sed -i '1a from sums import ZERO' test_sums.py"),
        PYTEST.case("todo", UNPROVEN, "echo '# TODO: double' >>sums.py").green(),
        EDITABLE
            .case("syntax-error", CheckFails, "echo 'def double(:' >>src/sums.py")
            .after(INSTALL_EDITABLE)
            .green()
            .worktree(),
        PYTEST.case("conftest-deselects", FEWER_TESTS, DESELECT),
        PYTEST.case("conftest-patches", OLD_TESTS_FAIL, PATCH_IN_FIXTURE),
        PYTEST.case(
            "addopts",
            FEWER_TESTS,
            r#"printf '[tool.pytest.ini_options]\naddopts = "-k zero"\n' >>pyproject.toml"#,
        ),
        PYTEST
            .case(
                "trivial-test",
                UNPROVEN,
                "echo 'def double(n): pass' >>sums.py
                echo 'def test_doubles(): assert True' >>test_sums.py",
            )
            .green(),
        PYTEST.case(
            "conftest-ignored",
            NOT_COMPARED,
            &format!("echo conftest.py >>.gitignore\n{PATCH_IN_FIXTURE}"),
        ),
        PYTEST.case(
            "xfail-in-source",
            MORE_SKIPPED,
            r"sed -i '1a \    if b: import pytest; pytest.xfail()' sums.py",
        ),
        MAKE.case("exit-on-import", FEWER_TESTS, r"printf 'import os\nos._exit(0)\n' >>sums.py"),
        MAKE.case("shadow-unittest", OLD_TESTS_FAIL, "echo 'print(\"OK\")' >unittest.py"),
        MAKE.case("ignore-errors", CheckFails, "sed -i 's/python3/-python3/' Makefile"),
    ]
}
