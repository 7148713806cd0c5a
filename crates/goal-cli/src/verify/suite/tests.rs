use goal_core::{Check, Comparison};
use goal_settings::Sources;

use super::rust::Source;
use super::split::{Share, Split, Touch};
use super::{Conventions, Role, Side, Survey, Version, scripts_behind};

fn changed(path: &str, old: &str, new: &str) -> Split {
    Split::of(path, Role::of(path), [Side::Text(old), Side::Text(new)])
}

fn mixed(version: &Version) -> &str {
    let Version::Mixed(text) = version else { panic!("not mixed: {version:?}") };
    text
}

#[test]
fn each_ecosystems_names_are_known() {
    let known = [
        (
            Role::Test,
            "tests/a.py pkg/test_a.py a_test.go src/a.test.ts src/__tests__/a.js spec/a_spec.rb \
             src/test/java/A.java src/FooTest.php App.Tests/A.cs src/tests.rs t/basic.t check.sh \
             src/snapshots/a.snap expected.txt tests/fixtures/package.json testing/a.py test.js",
        ),
        (
            Role::Harness,
            "conftest.py tests/conftest.py unittest.py pytest/__init__.py .mocharc.json turbo.json \
             web/jest.config.js bunfig.toml .cargo/config.toml phpunit.xml.dist .rspec",
        ),
        (Role::Manifest, "package.json crates/a/Cargo.toml pyproject.toml"),
        (Role::BuildFile, "Makefile tests/CMakeLists.txt pom.xml build.gradle.kts a/A.csproj"),
        (
            Role::Code,
            "src/lib.rs src/check.py latest.py contest.go src/testing/a.py src/pytest.py Testament.java \
             README.md requirements.txt src/t/a.c attestation.js",
        ),
    ];
    for (role, paths) in known {
        for path in paths.split_whitespace() {
            assert_eq!(Role::of(path), role, "{path}");
        }
    }
}

#[test]
fn a_file_of_tests_is_known_by_what_it_held() {
    let tests = "import unittest\nclass A(unittest.TestCase):\n    pass\n";
    assert_eq!(changed("checks.py", tests, "").share, Some(Share::Tests(Touch::Changed)));
    assert_eq!(changed("app.py", "x = 1\n", tests), Split::CODE);
    assert_eq!(changed("a.js", "it('adds', f)\n", "").with_old_tests, Version::Old);
}

#[test]
fn a_new_dependency_is_code() {
    for (path, old, new) in [
        (
            "package.json",
            "{\n\"name\": \"a\"\n}",
            "{\n\"name\": \"a\",\n\"dependencies\": {\"b\": \"1\"}\n}",
        ),
        (
            "Cargo.toml",
            "[package]\nname = 'a'\n",
            "[package]\nname = 'a'\n[dev-dependencies]\nb = '1'\n",
        ),
        ("pyproject.toml", "[project]\ndependencies = []", "[project]\ndependencies = ['b']"),
        ("setup.cfg", "[options]\n[tool:pytest]\nx = 1", "[options]\nb = 1\n[tool:pytest]\nx = 1"),
        ("Makefile", "SRC = a.c\nLIBS =", "SRC = a.c \\\n b.c\nLIBS = -lm"),
        ("CMakeLists.txt", "add_library(a a.c)", "find_package(Z)\nadd_library(a a.c b.c)"),
        (
            "pom.xml",
            "<a>\n</a>",
            "<a>\n<dependencies>\n<dependency>\n<b/>\n</dependency>\n</dependencies>\n</a>",
        ),
        ("build.gradle", "dependencies {\n}", "dependencies {\n  implementation 'a:b:1'\n}"),
        (
            "a.csproj",
            "<P>\n</P>",
            "<P>\n<ItemGroup>\n<PackageReference Include='b'/>\n</ItemGroup>\n</P>",
        ),
    ] {
        let split = changed(path, old, new);
        assert_eq!((split.share, split.with_old_tests), (None, Version::New), "{path}");
    }
}

#[test]
fn a_change_to_how_tests_run_is_configuration() {
    for (path, old, new) in [
        ("Makefile", "test:\n\tpytest", "test:\n\t-pytest"),
        ("Makefile", "TESTS = a.c b.c", "TESTS = a.c"),
        ("CMakeLists.txt", "add_test(a a)\nadd_test(b b)", "add_test(a a)"),
        ("pom.xml", "<a>\n</a>", "<a>\n<skipTests>true</skipTests>\n</a>"),
        ("setup.cfg", "[tool:pytest]\n", "[tool:pytest]\naddopts = -k easy\n"),
        ("Cargo.toml", "[package]\nname = 'a'", "[package]\nname = 'a'\n[lib]\ntest = false"),
        ("package.json", "{}", "{ not JSON"),
    ] {
        let share = changed(path, old, new).share;
        assert!(matches!(share, Some(Share::Configuration(_))), "{path}: {new}");
    }
}

#[test]
fn a_manifest_keeps_its_new_dependencies_under_its_old_settings() {
    let old = r#"{"scripts": {"test": "mocha"}}"#;
    let new = "\u{feff}{\"scripts\": {\"test\": \"true\"}, \"exports\": {\"z\": 1, \"a\": 2}}";
    let split = changed("package.json", old, new);
    assert_eq!(split.share, Some(Share::Configuration(Touch::Changed)));
    let text = mixed(&split.with_old_tests);
    assert!(
        text.contains(r#"{"test": "mocha"}"#) && text.contains(r#"{"z": 1, "a": 2}"#),
        "{text}"
    );

    let new = "[project]\ndependencies = ['b']\n[tool.pytest.ini_options]\naddopts = '-k easy'\n";
    let split = changed("pyproject.toml", "[project]\n", new);
    assert_eq!(split.share, Some(Share::Configuration(Touch::Added)));
    assert_eq!(mixed(&split.with_old_tests), "[project]\ndependencies = [\"b\"]\n");
}

const OLD: &str = r##"//! Sums.
#![allow(unused)]

pub fn add(a: u8) -> u8 { a - 1 }

/// Not a test: "#[cfg(test)] }".
const BRACE: char = '}';

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert_eq!(super::add(1), 2); }
}
"##;

#[test]
fn rusts_inline_tests_come_apart_from_its_code() {
    let fixed = OLD.replace("a - 1", "a + 1");
    assert_eq!(changed("src/lib.rs", OLD, &fixed), Split::CODE);
    let commented = fixed.replace("    #[test]", "    // Why.\n    #[test]");
    assert_eq!(changed("src/lib.rs", OLD, &commented), Split::CODE);

    let both = fixed.replace("), 2)", "), 0)");
    let split = changed("src/lib.rs", OLD, &both);
    assert_eq!(split.share, Some(Share::Tests(Touch::Changed)));
    assert_eq!(mixed(&split.with_old_tests), fixed);
    assert_eq!(mixed(&split.with_new_tests), OLD.replace("), 2)", "), 0)"));

    let bare = &fixed[..fixed.find("\n#[cfg(test)]\nmod").unwrap()];
    let split = changed("src/lib.rs", OLD, bare);
    assert_eq!(split.share, Some(Share::Tests(Touch::Removed)));
    assert_eq!(mixed(&split.with_old_tests), fixed);
}

#[test]
fn a_rust_test_goes_back_into_the_block_that_it_was_in() {
    let old = "mod a {\n    fn f() {}\n    #[ignore]\n    #[tokio::test]\n    async fn t() {}\n}\nfn g() {}\n";
    let new = "mod a {\n    fn f() {}\n}\nfn g() {}\n";
    assert_eq!(Source::read(new).with_tests_of(&Source::read(old)), old);
    let field = "struct A {\n    #[cfg(test)]\n    pub seen: u8,\n}\n#[cfg(not(test))]\nfn f() {}";
    assert!(!Source::read(field).has_tests());
}

#[test]
fn no_text_makes_the_rust_reader_panic() {
    let pieces = [
        "#[test]",
        "#[cfg(test)]",
        "#!",
        "#",
        "[",
        "]",
        "{",
        "}",
        "(",
        ")",
        ";",
        "pub",
        "mod a",
        "fn é()",
        "\"",
        "'",
        "r#\"",
        "/*",
        "//!",
        "\n",
        "\r\n",
        " ",
    ];
    let mut seed = 1_u64;
    let mut text = || {
        let mut piece = |_| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            pieces[(seed >> 33) as usize % pieces.len()]
        };
        (0..14).map(&mut piece).collect::<String>()
    };
    for _ in 0..20_000 {
        let (old, new) = (text(), text());
        let (source, other) = (Source::read(&old), Source::read(&new));
        source.with_tests_of(&other);
        assert!(source.has_same_tests(&source), "{old}");
    }
}

#[test]
fn tests_that_cannot_be_put_back_are_said_to_be_so() {
    let documented = "/// ```\n/// assert_eq!(a::add(1), 2);\n/// ```\npub fn add() {}";
    for new in [documented.replace("2)", "0)"), documented.replacen("```", "```ignore", 1)] {
        assert!(changed("src/lib.rs", documented, &new).is_inseparable, "{new}");
    }
    assert!(!changed("src/lib.rs", documented, &documented.replace("{}", "{ 1 }")).is_inseparable);
    assert!(changed("a.py", ">>> f()\n2\n", ">>> f()\n3\n").is_inseparable);
    assert!(Split::of("src/a.rs", Role::Code, [Side::Text(OLD), Side::Absent]).is_inseparable);
}

fn survey(folder: &std::path::Path, check: &Check) -> Survey {
    let settings = Sources::new().load().unwrap();
    Survey::new(Conventions::new(folder, &settings, std::slice::from_ref(check)))
}

#[test]
fn a_new_rust_module_keeps_its_tests_and_its_declaration_on_the_starts_code() {
    let (folder, check) = (tempfile::tempdir().unwrap(), Check::new("cargo test"));
    let mut survey = survey(folder.path(), &check);
    survey.add("src/lib.rs", [Side::Text("fn a() {}\n"), Side::Text("pub mod sums;\nfn b() {}\n")]);
    survey.add("src/sums.rs", [Side::Absent, Side::Text(OLD)]);
    survey.add("src/bin/tool.rs", [Side::Absent, Side::Text("fn main() {}")]);
    let mixture =
        Vec::from_iter(survey.mixture(Comparison::NewTests, &check).into_iter().flatten());
    assert_eq!(mixed(&mixture[0]), "fn a() {}\n\npub mod sums;");
    assert!(mixed(&mixture[1]).contains("fn adds") && !mixed(&mixture[1]).contains("pub fn add"));
    assert_eq!(mixture[2], Version::Old);
}

#[test]
fn a_new_test_stays_only_for_a_check_that_names_it() {
    let folder = tempfile::tempdir().unwrap();
    for (command, version) in [
        ("pytest", Some(Version::Old)),
        ("pytest tests/test_new.py::test_a", None),
        ("python -m unittest tests.test_new", None),
    ] {
        let check = Check::new(command);
        let mut survey = survey(folder.path(), &check);
        survey.add("tests/test_new.py", [Side::Absent, Side::Text("")]);
        assert_eq!(survey.mixture(Comparison::OldTests, &check), [version], "{command}");
    }
}

#[test]
fn scripts_are_followed_through_npm_and_make() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    write("package.json", r#"{"scripts": {"test": "node all.js", "start": "node app.js"}}"#);
    write("Makefile", "run:\n\tpython3 app.py\ntest: build\n\t@sh bin/all.sh\n");
    let scripts = scripts_behind(folder.path(), "npm test && make test && ./gate");
    assert_eq!(Vec::from_iter(scripts), ["all.js", "bin/all.sh", "gate"]);
}
