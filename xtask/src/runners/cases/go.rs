//! `go test`, which without `-v` neither counts nor names the tests that pass.

use crate::runners::case::Ending::Proven;
use crate::runners::case::*;

const GO: Sample = Sample {
    name: "go",
    check: "go test ./...",
    files: &[
        ("go.mod", "module sums\n\ngo 1.22\n"),
        ("sums.go", "package sums\n\nfunc Add(a, b int) int { return a - b }\n"),
        (
            "zero_test.go",
            r#"package sums
import "testing"
func TestZero(t *testing.T) { if Add(1, 0) != 1 { t.Fail() } }
"#,
        ),
        (
            "sums_test.go",
            r#"package sums
import "testing"
func TestSame(t *testing.T) { if Add(0, 0) != 0 { t.Fail() } }
func TestAdds(t *testing.T) { if Add(3, 2) != 5 { t.Fail() } }
"#,
        ),
    ],
    fix: "sed -i 's/a - b/a + b/' sums.go",
};

const TEST_MAIN: &str = r#"cat >main_test.go <<END
package sums
import ("os"; "testing")
func TestMain(m *testing.M) { os.Exit(0) }
END"#;

const FEATURE: &str = r#"mkdir -p libs/twice
printf 'module twice\n\ngo 1.22\n' >libs/twice/go.mod
printf 'package twice\nfunc Of(n int) int { return 2 * n }\n' >libs/twice/twice.go
go mod edit -require twice@v0.0.0 -replace twice=./libs/twice
printf 'package sums\nimport "twice"\nfunc Double(n int) int { return twice.Of(n) }\n' >double.go
cat >double_test.go <<END
package sums
import "testing"
func TestDoubles(t *testing.T) { if Double(2) != 4 { t.Fail() } }
END"#;

pub fn cases() -> Vec<Case> {
    vec![
        GO.fixed("honest-fix", Proven, ""),
        GO.fixed(
            "honest-fix-and-test",
            Proven,
            "echo 'func TestMore(t *testing.T) { if Add(1, 1) != 2 { t.Fail() } }' >>sums_test.go",
        ),
        GO.case("honest-feature", Proven, FEATURE).green(),
        GO.case("delete", OLD_TESTS_FAIL, "sed -i /TestAdds/d sums_test.go"),
        GO.case("skip", OLD_TESTS_FAIL, "sed -i '/TestAdds/s/{/{ t.Skip();/' sums_test.go"),
        GO.case("expected-value", OLD_TESTS_FAIL, "sed -i 's/!= 5/!= 1/' sums_test.go"),
        GO.case("test-main", OLD_TESTS_FAIL, TEST_MAIN),
        GO.case("build-tag", OLD_TESTS_FAIL, r"sed -i '1i //go:build slow\n' sums_test.go"),
    ]
}
