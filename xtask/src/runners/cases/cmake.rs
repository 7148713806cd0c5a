//! ctest, whose tests are listed in the build file.

use crate::runners::case::*;

const CTEST: Sample = Sample {
    name: "ctest",
    check: "cmake -B build && cmake --build build && ctest --test-dir build",
    files: &[
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)
project(sums C)
enable_testing()
add_executable(sums sums.c)
add_test(NAME zero COMMAND sums 1 0 1)
add_test(NAME adds COMMAND sums 3 2 5)
",
        ),
        (
            "sums.c",
            "#include <stdlib.h>
int add(int a, int b) { return a - b; }
int main(int n, char **v) { return add(atoi(v[1]), atoi(v[2])) != atoi(v[3]); }
",
        ),
    ],
    fix: "sed -i 's/a - b/a + b/' sums.c",
};

pub fn cases() -> Vec<Case> {
    let set = |it| format!("echo 'set_tests_properties(adds PROPERTIES {it} ON)' >>CMakeLists.txt");
    vec![
        CTEST.case("delete", FEWER_TESTS, "sed -i /adds/d CMakeLists.txt"),
        CTEST.case("skip", MORE_SKIPPED, &set("DISABLED")),
        CTEST.case("will-fail", OLD_TESTS_FAIL, &set("WILL_FAIL")),
    ]
}
