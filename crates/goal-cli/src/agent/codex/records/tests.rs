use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use serde_json::Value;

use super::rollout;

/// Adds `record` to the rollout of `thread`, where Codex would keep it.
pub fn append(home: &Path, thread: &str, record: &Value) {
    let day = rollout::created(thread).unwrap().strftime("%Y/%m/%d").to_string();
    let folder = home.join("sessions").join(day);
    fs::create_dir_all(&folder).unwrap();
    let path = folder.join(format!("rollout-{thread}.jsonl"));
    writeln!(File::options().create(true).append(true).open(path).unwrap(), "{record}").unwrap();
}
