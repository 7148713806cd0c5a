//! Plans in the JSON of other tools. Their text is only ever prose, and can set no option.

mod beads;
mod fields;
mod github;
mod ralph;
mod task_master;

use serde_json::Value;

use super::entry::PlanFile;
use super::remark::Remark;

/// Markdown may begin with a bracket too, as that of a link or a box.
pub fn is_json(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let after = |bracket| text.strip_prefix(bracket).map(str::trim_start);
    after('{').is_some_and(|rest| rest.starts_with(['"', '}']))
        || after('[').is_some_and(|rest| rest.starts_with('{') || rest.trim_end() == "]")
}

pub fn read(text: &str) -> Result<PlanFile, Remark> {
    let values = serde_json::Deserializer::from_str(text).into_iter();
    let mut values: Vec<Value> = values
        .collect::<Result<_, _>>()
        .map_err(|error| Remark::at(error.line(), format!("this is not valid JSON: {error}")))?;
    if let [Value::Array(items)] = &mut values[..] {
        values = std::mem::take(items);
    }
    let all_have = |field| values.iter().all(|value| value.get(field).is_some());
    match &values[..] {
        [one] if one.get("userStories").is_some() => ralph::read(one),
        [one] if let Some(tags) = task_master::tags(one) => task_master::read(&tags),
        _ if all_have("number") => github::read(&values),
        _ if all_have("id") && all_have("status") => beads::read(&values),
        _ if all_have("passes") || all_have("complete") => ralph::read_stories(&values),
        _ => Err(Remark::general(
            "this JSON is none of Ralph's prd.json, Task Master's tasks.json, the issues of beads and \
             the output of `gh issue list --json number,title,body`; `goal plan draft` makes a plan of any file",
        )),
    }
}
