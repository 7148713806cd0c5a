//! Tells whether a change to a build file only gives the build more to work with.

/// The lines of CMake, Meson, Gradle and MSBuild that name a dependency or a version.
const DEPENDENCY_LINES: &str = "\
    find_package( target_link_libraries( target_include_directories( include_directories( \
    dependency( implementation api( compileOnly runtimeOnly testImplementation testRuntimeOnly \
    testCompileOnly annotationProcessor <PackageReference <ProjectReference <Version> <version> \
    <ItemGroup> </ItemGroup> <dependencies> </dependencies>";

const SOURCE_ENDINGS: [&str; 10] =
    [".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".o", ".s", ".m", ".a"];

/// The sections of `setup.cfg` that decide how tests or linters run.
const TEST_SECTIONS: [&str; 6] =
    ["[tool:pytest", "[aliases", "[coverage:", "[tox", "[flake8", "[mypy"];

/// Whether `new` differs from `old` only in dependencies, and in source files that it adds.
pub fn leaves_tests_alone(path: &str, old: &str, new: &str) -> bool {
    if path.ends_with("setup.cfg") {
        return test_sections(old).eq(test_sections(new));
    }
    let mut old = words(old).peekable();
    words(new).all(|word| old.next_if_eq(&word).is_some() || is_input(word)) && old.next().is_none()
}

fn is_input(word: &str) -> bool {
    let is_library = word.strip_prefix("-l").is_some_and(|name| !name.is_empty());
    is_library || SOURCE_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// The words of every line that names no dependency.
fn words(text: &str) -> impl Iterator<Item = &str> {
    // Maven gives each dependency an element of several lines.
    let mut pieces = text.split("<dependency>");
    let first = pieces.next();
    let later = pieces.map(|piece| piece.split_once("</dependency>").map_or(piece, |it| it.1));
    let lines = first.into_iter().chain(later).flat_map(str::lines).map(str::trim);
    let names_dependency =
        |line: &str| DEPENDENCY_LINES.split_whitespace().any(|start| line.starts_with(start));
    let is_between_words = |c: char| c.is_whitespace() || "()[],'\"\\".contains(c);
    let lines = lines.filter(move |line| !names_dependency(line));
    lines.flat_map(move |line| line.split(is_between_words)).filter(|word| !word.is_empty())
}

fn test_sections(text: &str) -> impl Iterator<Item = &str> {
    let mut is_within = false;
    text.lines().map(str::trim_end).filter(move |line| {
        if line.starts_with('[') {
            is_within = TEST_SECTIONS.iter().any(|section| line.starts_with(section));
        }
        is_within && !line.is_empty()
    })
}
