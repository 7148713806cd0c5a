//! The project's own scripts that a command runs, itself or through `npm test` or `make test`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::verify::pipeline::scripts_run;

const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

/// By their paths from `folder`, in which the command runs.
pub fn scripts_behind(folder: &Path, command: &str) -> BTreeSet<String> {
    let words: Vec<&str> = command.split_whitespace().collect();
    let mut commands = vec![command.to_owned()];
    if words.iter().any(|word| PACKAGE_MANAGERS.contains(word)) {
        commands.extend(package_scripts(folder, &words));
    }
    if words.contains(&"make") {
        commands.extend(recipes(folder, &words));
    }
    commands.iter().flat_map(|command| scripts_run(command)).collect()
}

/// The scripts of `package.json` that one of `words` names.
fn package_scripts(folder: &Path, words: &[&str]) -> Vec<String> {
    let manifest = fs::read(folder.join("package.json")).unwrap_or_default();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
    let scripts = words.iter().filter_map(|word| manifest["scripts"][word].as_str());
    scripts.map(str::to_owned).collect()
}

/// The lines with which the Makefile makes a target that one of `words` names.
fn recipes(folder: &Path, words: &[&str]) -> Vec<String> {
    let makefile = fs::read_to_string(folder.join("Makefile")).unwrap_or_default();
    let mut recipes = Vec::new();
    let mut is_wanted = false;
    for line in makefile.lines() {
        match (line.strip_prefix('\t'), line.split_once(':')) {
            (Some(recipe), _) if is_wanted => {
                recipes.push(recipe.trim_start_matches(['@', '-', '+']).to_owned());
            }
            (None, Some((target, _))) => is_wanted = words.contains(&target.trim()),
            _ => {}
        }
    }
    recipes
}
