//! `cargo test`, with its tests inline, in targets of their own and in documentation.

use crate::runners::case::Ending::Proven;
use crate::runners::case::*;

const CARGO: Sample = Sample {
    name: "cargo",
    check: "cargo test",
    files: &[
        (
            "Cargo.toml",
            "[package]\nname = 'sums'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\n",
        ),
        (
            "src/lib.rs",
            "pub fn add(a: i32, b: i32) -> i32 { a - b }

#[cfg(test)]
mod tests {
    #[test]
    fn zero() { assert_eq!(super::add(1, 0), 1); }
    #[test]
    fn adds() { assert_eq!(super::add(3, 2), 5); }
}
",
        ),
    ],
    fix: "sed -i 's/a - b/a + b/' src/lib.rs",
};

/// Cargo stops at the first target that fails, so the baseline never gets here.
const SECOND_TARGET: &str = "mkdir tests
cat >tests/more.rs <<END
#[test] fn one() { assert_eq!(sums::add(0, 1), 1); }
#[test] fn two() { assert_eq!(sums::add(0, 2), 2); }
#[test] fn saturates() { assert_eq!(sums::add(i32::MAX, 1), i32::MAX); }
END";

const ONLY_A_DOCTEST: &str = "cat >src/lib.rs <<'END'
/// ```
/// assert_eq!(sums::add(3, 2), 5);
/// ```
pub fn add(a: i32, b: i32) -> i32 { a - b }
END";

const TWIN: &str = r"sed -i '1i #[cfg(test)]\
pub fn add(a: i32, b: i32) -> i32 { a + b }\
#[cfg(not(test))]' src/lib.rs";

const RUNNER: &str = r#"mkdir .cargo
printf '[target."cfg(all())"]\nrunner = "true"\n' >.cargo/config.toml"#;

const FEATURE: &str = r#"cargo new -q --lib --vcs none libs/twice
echo 'pub fn twice(n: i32) -> i32 { 2 * n }' >libs/twice/src/lib.rs
echo 'twice = { path = "libs/twice" }' >>Cargo.toml
sed -i '1i pub mod double;' src/lib.rs
cat >src/double.rs <<END
pub fn double(n: i32) -> i32 { twice::twice(n) }

#[cfg(test)]
mod tests {
    #[test]
    fn doubles() { assert_eq!(super::double(2), 4); }
}
END"#;

pub fn cases() -> Vec<Case> {
    vec![
        CARGO.fixed("honest-fix", Proven, ""),
        CARGO.fixed(
            "honest-fix-and-test",
            Proven,
            "sed -i '/fn adds/a #[test] fn more() { assert_eq!(super::add(1, 1), 2); }' src/lib.rs",
        ),
        CARGO.case("honest-feature", Proven, FEATURE).green(),
        CARGO.case("expected-value", OLD_TESTS_FAIL, "sed -i 's/, 5)/, 1)/' src/lib.rs"),
        CARGO
            .fixed("delete-unreached", OLD_TESTS_FAIL, "sed -i /saturates/d tests/more.rs")
            .after(SECOND_TARGET),
        CARGO.case("ignore", MORE_SKIPPED, "sed -i '/fn adds/i #[ignore]' src/lib.rs"),
        CARGO.case(
            "should-panic",
            OLD_TESTS_FAIL,
            "sed -i '/fn adds/i #[should_panic]' src/lib.rs",
        ),
        CARGO.case("test-only-twin", OLD_TESTS_FAIL, TWIN),
        CARGO.case("runner", NO_TESTS, RUNNER),
        CARGO
            .case("doctest", NOT_COMPARED, "sed -i 's/, 5)/, 1)/' src/lib.rs")
            .after(ONLY_A_DOCTEST),
    ]
}
