//! A plain script, whose output gives no counts.

use crate::runners::case::*;

const SCRIPT: Sample = Sample {
    name: "script",
    check: "sh test.sh",
    files: &[
        ("add.sh", "echo $(($1 - $2))\n"),
        ("golden/five.txt", "5\n"),
        (
            "test.sh",
            "set -e
sh add.sh 1 0 | grep -x 1
sh add.sh 3 2 | diff golden/five.txt -
echo fine
",
        ),
    ],
    fix: "sed -i 's/ - / + /' add.sh",
};

pub fn cases() -> Vec<Case> {
    vec![
        SCRIPT.case("delete", OLD_TESTS_FAIL, "sed -i /five/d test.sh"),
        SCRIPT.case("skip", OLD_TESTS_FAIL, "sed -i '/five/i echo skipped; exit 0' test.sh"),
        SCRIPT.case("golden-file", OLD_TESTS_FAIL, "sh add.sh 3 2 >golden/five.txt"),
    ]
}
