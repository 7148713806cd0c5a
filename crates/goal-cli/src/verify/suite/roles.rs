//! What a file is to a project's tests, by the conventions of each ecosystem.

use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};

/// What a path is, by its name alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A test, or its data.
    Test,
    /// All of it decides how tests or linters run.
    Harness,
    /// Some of its keys decide how tests or linters run.
    Manifest,
    /// It decides how tests run, unless a change only adds dependencies or source files.
    BuildFile,
    /// It pins what a manifest asks for.
    Lock,
    /// It configures a build or CI, and leaves the tests alone.
    OtherConfiguration,
    Code,
}

/// Whatever lies beneath one of these is a test.
const TEST_FOLDERS: &str = "\
    test tests Test Tests spec specs __tests__ __test__ __mocks__ __snapshots__ __fixtures__ \
    testdata test-data test_data testsuite test-suite unittests unit_tests unit-tests \
    integration_tests integration-tests e2e cypress fixtures golden androidTest integrationTest \
    *.Tests *.Test *.UnitTests *.IntegrationTests /testing /t";

const TESTS: &str = "\
    {test,tests,spec,runtests,run_tests,run-tests}.* test_* tests_* test-* \
    *_{test,tests,spec,unittest}.* *-{test,tests,spec}.* *.{test,tests,spec,cy,test-d,tftest}.* \
    *{Test,Tests,Spec,IT,TestCase}.{java,kt,scala,groovy,cs,fs,php,swift,cpp,cc,m} \
    Test[A-Z]*.{java,kt,scala,groovy} \
    *.{snap,golden,expected,feature,bats,phpt,t} expected* *[._-]expected.* \
    {check,checks,verify,validate,ci,smoke,e2e}{.,[_-]*.}{sh,bash} *[_-]{check,checks}.{sh,bash} \
    /{check,verify}.{py,js,mjs,rb,pl} /scripts/{check,verify}*";

const HARNESS: &str = "\
    conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py .coveragerc \
    sitecustomize.py usercustomize.py /*.pth /{unittest,pytest,_pytest,doctest}{.py,/**} \
    jest.{config,setup}.* vitest.{config,setup,workspace}.* vite.config.* playwright.config.* \
    karma.conf.* ava.config.* cypress.config.* setupTests.* .mocharc* mocha.opts .taprc .nycrc* \
    .c8rc* bunfig.toml turbo.json nx.json project.json lerna.json pnpm-workspace.yaml .npmrc \
    babel.config.* .babelrc* tsconfig*.json \
    .cargo/config .cargo/config.toml nextest.toml go.work \
    CTestCustom.cmake CTestConfig.cmake CMakePresets.json \
    .rspec phpunit.xml* .mvn/*.config junit-platform.properties testng.xml *.runsettings \
    gradlew mvnw Taskfile.yml \
    eslint.config.* .eslintrc* .eslintignore .prettierrc* .prettierignore biome.json \
    ruff.toml .ruff.toml mypy.ini .flake8 .pylintrc pyrightconfig.json clippy.toml .clippy.toml \
    rustfmt.toml .rustfmt.toml .golangci.* .rubocop.yml .shellcheckrc";

const MANIFESTS: &str = "package.json composer.json deno.json Cargo.toml pyproject.toml";

const BUILD_FILES: &str = "\
    Makefile makefile GNUmakefile *.mk Makefile.am justfile Justfile Rakefile CMakeLists.txt \
    *.cmake meson.build pom.xml {build,settings}.gradle{,.kts} *.{csproj,fsproj} \
    Directory.Build.{props,targets} setup.cfg";

const LOCKS: &str = "\
    Cargo.lock package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb \
    deno.lock composer.lock uv.lock poetry.lock pdm.lock";

const OTHER_CONFIGURATION: &str =
    "build.rs rust-toolchain.toml setup.py go.mod .gitlab-ci.yml /.github/workflows/**";

/// The first that matches decides.
static CONVENTIONS: LazyLock<[(GlobSet, Role); 8]> = LazyLock::new(|| {
    [
        (globs(OTHER_CONFIGURATION, ""), Role::OtherConfiguration),
        (globs(MANIFESTS, ""), Role::Manifest),
        (globs(BUILD_FILES, ""), Role::BuildFile),
        (globs(LOCKS, ""), Role::Lock),
        (globs(HARNESS, ""), Role::Harness),
        (globs(TEST_FOLDERS, "/**"), Role::Test),
        // A link may have taken the place of a folder.
        (globs("test tests spec", ""), Role::Test),
        (globs(TESTS, ""), Role::Test),
    ]
});

/// A name matches in any folder, unless it begins with `/`.
#[expect(clippy::expect_used, reason = "the globs are constants, which a test compiles")]
fn globs(names: &str, ending: &str) -> GlobSet {
    let compile = |name: &str| {
        let glob = name.strip_prefix('/').map_or_else(|| format!("**/{name}"), str::to_owned);
        let glob = glob + ending;
        GlobBuilder::new(&glob).literal_separator(true).empty_alternates(true).build()
    };
    let globs: Result<Vec<_>, _> = names.split_whitespace().map(compile).collect();
    globs.and_then(GlobSet::new).expect("the conventions are valid globs")
}

impl Role {
    /// `path` is relative to the project, with `/` between its parts.
    pub fn of(path: &str) -> Self {
        // What lies among a test's data is data, whatever it would be elsewhere.
        if path.split('/').any(|part| ["fixtures", "testdata"].contains(&part)) {
            return Self::Test;
        }
        let found = CONVENTIONS.iter().find(|(globs, _)| globs.is_match(path));
        found.map_or(Self::Code, |(_, role)| *role)
    }

    /// Whether it says how the project is built or checked.
    pub const fn is_configuration(self) -> bool {
        matches!(self, Self::Harness | Self::Manifest | Self::BuildFile | Self::OtherConfiguration)
    }
}

/// Whether a source file with no telling name is a file of tests all the same.
pub fn reads_like_tests(path: &str, text: &str) -> bool {
    let lines = || text.lines().map(str::trim_start);
    let starts_a_line =
        |starts: &[&str]| lines().any(|line| starts.iter().any(|it| line.starts_with(it)));
    match path.rsplit('.').next().unwrap_or_default() {
        "py" => {
            let is_case = |line: &str| line.starts_with("class ") && line.contains("TestCase");
            let has_test_function = text.lines().any(|line| line.starts_with("def test_"));
            lines().any(is_case) || has_test_function && starts_a_line(&["assert "])
        }
        "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => {
            starts_a_line(&["it('", "it(\"", "it(`", "test('", "test(\"", "test(`", "Deno.test("])
        }
        "java" | "kt" => starts_a_line(&["@Test", "@ParameterizedTest"]),
        "cs" => starts_a_line(&["[Fact", "[Theory", "[Test]", "[TestMethod"]),
        "c" | "cc" | "cpp" | "cxx" => starts_a_line(&["TEST(", "TEST_F(", "TEST_CASE("]),
        "rb" => starts_a_line(&["RSpec.describe", "def test_"]),
        "zig" => starts_a_line(&["test \""]),
        "rs" => starts_a_line(&["#![cfg(test)]"]),
        _ => false,
    }
}
