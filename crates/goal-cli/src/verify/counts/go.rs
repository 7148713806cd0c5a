//! `go test`. Only with `-v` or `-json` does it tell of the tests that did not fail.

use goal_core::TestCounts;
use serde::Deserialize;

use super::tally::{Names, Runner, Tally, without_duration};

#[derive(Default)]
pub struct Go {
    is_verbose: bool,
    has_empty_packages: bool,
    has_tested_packages: bool,
    has_crashed: bool,
    counts: TestCounts,
    names: Names,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct JsonEvent {
    output: String,
}

impl Go {
    fn read_line(&mut self, line: &str) {
        if line.starts_with(r#"{"Time":"#) {
            if let Ok(JsonEvent { output }) = serde_json::from_str(line) {
                self.read_line(output.trim_end());
            }
        } else if ["ok  \t", "FAIL\t", "?   \t"].iter().any(|start| line.starts_with(start)) {
            let is_empty = line.ends_with("[no test files]") || line.ends_with("[no tests to run]");
            self.has_empty_packages |= is_empty;
            self.has_tested_packages |= !is_empty;
            self.has_crashed |= line.ends_with(" failed]");
        } else if let Some((status, rest)) =
            line.trim_start().strip_prefix("--- ").and_then(|it| it.split_once(": "))
        {
            let name = without_duration(rest).to_owned();
            match status {
                "PASS" => {
                    self.counts.passed += 1;
                    self.names.passed.push(name);
                }
                "FAIL" => {
                    self.counts.failed += 1;
                    self.names.failed.insert(name);
                }
                "SKIP" => self.counts.skipped += 1,
                _ => {}
            }
        }
        self.is_verbose |= line.starts_with("=== RUN ");
        self.has_crashed |= line.starts_with("panic: ");
    }
}

impl Runner for Go {
    fn read(&mut self, line: &str, _tally: &mut Tally) {
        self.read_line(line);
    }

    fn finish(&mut self, tally: &mut Tally) {
        if self.is_verbose || (self.has_empty_packages && !self.has_tested_packages) {
            tally.add(self.counts, &mut self.names);
            if self.has_crashed {
                tally.stop_early(0);
            }
        }
    }
}
