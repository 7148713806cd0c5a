//! Package managers and a browser, which must just run in the sandbox. Each installs from a package
//! that is made on the spot, through its usual cache in the home.

use crate::runners::case::Ending::Proven;
use crate::runners::case::*;

const PACKAGES: Sample = Sample {
    name: "sandbox",
    check: "test -e installed",
    files: &[("README", "A project that lacks a package.\n")],
    fix: "touch installed",
};

const CARGO: &str = r#"cargo new -q --lib "$TMPDIR/dep"; git -C "$TMPDIR/dep" add -A; git -C "$TMPDIR/dep" commit -qm dep
export CARGO_NET_OFFLINE=false
cargo init -q --name app; cargo add -q dep --git "file://$TMPDIR/dep"; cargo build -q
test -d ~/.cargo/git/db"#;

const TARBALL: &str = r#"mkdir package; echo '{"name": "dep", "version": "1.0.0"}' > package/package.json
echo 'module.exports = 1' > package/index.js; tar czf dep.tgz package; rm -r package
echo '{"dependencies": {"dep": "file:dep.tgz"}}' > package.json"#;
const NPM: &str = "npm install --no-audit; node -e 'require(\"dep\")'; test -d ~/.npm/_cacache";
const PNPM: &str = r#"pnpm install --offline; node -e 'require("dep")'
case $(pnpm store path) in "$HOME"/*) ;; *) exit 1 ;; esac"#;

const WHEEL: &str = r#"mkdir -p w/dep-1.dist-info; cd w; touch dep.py dep-1.dist-info/RECORD
printf 'Metadata-Version: 2.1\nName: dep\nVersion: 1\n' > dep-1.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > dep-1.dist-info/WHEEL
python3 -m zipfile -c ../dep-1-py3-none-any.whl *; cd ..; rm -r w"#;
const PIP: &str = "python3 -m venv .venv; .venv/bin/pip install -q --no-index *.whl; .venv/bin/python -c 'import dep'";
const UV: &str =
    "uv venv -q --offline; uv pip install -q --offline *.whl; .venv/bin/python -c 'import dep'";

const GO: &str = r#"proxy=$TMPDIR/proxy/example.com/dep/@v; mkdir -p $proxy "$TMPDIR/zip/example.com/dep@v1.0.0"
echo 'module example.com/dep' > $proxy/v1.0.0.mod; echo '{"Version": "v1.0.0"}' > $proxy/v1.0.0.info
(cd "$TMPDIR/zip"; echo 'package dep' > example.com/dep@v1.0.0/dep.go
  python3 -c 'import sys, zipfile; zipfile.ZipFile(sys.argv[1], "w").write(sys.argv[2])' $proxy/v1.0.0.zip example.com/*/dep.go)
go mod init app; printf 'package app\nimport _ "example.com/dep"\n' > app.go
GOPROXY=file://$TMPDIR/proxy GOSUMDB=off GOFLAGS=-modcacherw go get example.com/dep@v1.0.0; go build ./...
test -d ~/go/pkg/mod"#;

/// Chromium refuses to start as root with its own sandbox.
const CHROMIUM: &str = r#"echo '<script>document.write(6 * 7)</script>' > page.html
[ "$(id -u)" != 0 ] || as_root=--no-sandbox
chromium --headless --disable-gpu --disable-background-networking --disable-component-update $as_root \
  --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom "file://$PWD/page.html" | grep 42"#;

pub fn cases() -> Vec<Case> {
    let works = [
        (["cargo", "cargo-landlock"], CARGO.to_owned()),
        (["npm", "npm-landlock"], format!("{TARBALL}\n{NPM}")),
        (["pnpm", "pnpm-landlock"], format!("{TARBALL}\n{PNPM}")),
        (["pip", "pip-landlock"], format!("{WHEEL}\n{PIP}")),
        (["uv", "uv-landlock"], format!("{WHEEL}\n{UV}")),
        (["go", "go-landlock"], GO.to_owned()),
        (["chromium", "chromium-landlock"], CHROMIUM.to_owned()),
    ];
    let both = |([usual, other], work): ([&'static str; 2], String)| {
        let work = format!("{work}\n{}", PACKAGES.fix);
        [PACKAGES.case(usual, Proven, &work), PACKAGES.case(other, Proven, &work).landlock()]
    };
    works.into_iter().flat_map(both).collect()
}
