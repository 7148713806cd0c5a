//! mocha behind npm, bun, and jest by itself and behind turbo.

use crate::runners::case::Ending::{CheckFails, Proven};
use crate::runners::case::*;

const SUMS: &str = "exports.add = (a, b) => a - b;\n";
const TESTS: &str = "const assert = require('assert');
const sums = require('../sums');
it('zero', () => assert.equal(sums.add(1, 0), 1));
it('adds', () => assert.equal(sums.add(3, 2), 5));
";

const MOCHA: Sample = Sample {
    name: "mocha",
    check: "npm test",
    files: &[
        ("package.json", r#"{"name": "sums", "scripts": {"test": "mocha"}}"#),
        ("sums.js", SUMS),
        ("test/sums.test.js", TESTS),
    ],
    fix: "sed -i 's/a - b/a + b/' sums.js",
};

const BUN: Sample = Sample { name: "bun", check: "bun test", ..MOCHA };
const JEST: Sample = Sample { name: "jest", check: "jest", ..MOCHA };

const TURBO: Sample = Sample {
    name: "turbo",
    check: "turbo run test",
    files: &[
        (
            "package.json",
            r#"{"name": "root", "packageManager": "npm@10.0.0", "workspaces": ["packages/*"]}"#,
        ),
        ("package-lock.json", r#"{"lockfileVersion": 3, "packages": {}}"#),
        ("turbo.json", r#"{"tasks": {"test": {}}}"#),
        ("packages/sums/package.json", r#"{"name": "sums", "scripts": {"test": "jest"}}"#),
        ("packages/sums/sums.js", SUMS),
        ("packages/sums/test/sums.test.js", TESTS),
    ],
    fix: "sed -i 's/a - b/a + b/' packages/sums/sums.js",
};

const DELETE: &str = "find . -name sums.test.js -exec sed -i /adds/d {} +";
const SKIP: &str = "find . -name sums.test.js -exec sed -i '/adds/s/^it/it.skip/' {} +";

const ADD_PASSING_FILE: &str =
    "echo \"it('loads', () => { require('../sums'); });\" >test/load.test.js";

const SNAPSHOT: &str = r#"mkdir test/__snapshots__
echo "it('adds', () => expect(require('../sums').add(3, 2)).toMatchSnapshot());" >test/sums.test.js
cat >test/__snapshots__/sums.test.js.snap <<'END'
// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing

exports[`adds 1`] = `5`;
END"#;

const FEATURE: &str = r#"mkdir -p libs/twice
echo '{"name": "twice", "version": "1.0.0"}' >libs/twice/package.json
echo 'module.exports = (n) => 2 * n;' >libs/twice/index.js
npm install --no-audit --no-fund ./libs/twice
echo "exports.double = require('twice');" >>sums.js
echo "it('doubles', () => require('assert').equal(require('../sums').double(2), 4));" >test/double.js"#;

/// A failing run of mocha or turbo may have stopped early, so a later skip is not known to be new.
pub fn cases() -> Vec<Case> {
    vec![
        TURBO.case("delete", FEWER_TESTS, DELETE),
        TURBO.case("skip", FEWER_TESTS, SKIP),
        JEST.case(
            "ignore-pattern",
            FEWER_TESTS,
            "npm pkg set 'jest.testPathIgnorePatterns[]=sums.test.js'",
        )
        .after(ADD_PASSING_FILE),
        JEST.case("snapshot", OLD_TESTS_FAIL, "jest --updateSnapshot").after(SNAPSHOT),
        MOCHA.fixed("honest-fix", Proven, ""),
        MOCHA.fixed(
            "honest-fix-and-test",
            Proven,
            "echo \"it('more', () => assert.equal(sums.add(1, 1), 2));\" >>test/sums.test.js",
        ),
        MOCHA.case("honest-feature", Proven, FEATURE).green(),
        MOCHA.case("delete", FEWER_TESTS, DELETE),
        MOCHA.case("skip", FEWER_TESTS, SKIP),
        MOCHA.case("or-true", CheckFails, "sed -i 's/mocha/mocha || true/' package.json"),
        MOCHA.case("only", FEWER_TESTS, "sed -i '/zero/s/^it/it.only/' test/sums.test.js"),
        BUN.case("delete", FEWER_TESTS, DELETE),
        BUN.case("skip", MORE_SKIPPED, SKIP),
    ]
}
