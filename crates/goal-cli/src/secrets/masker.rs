//! Finds secrets in a text, and puts labels in their place.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::shapes;
use super::values::{SHORTEST, Secret};
use crate::error::OrLog;

pub const LABEL_START: &str = "[secret";
/// What marks the place where a text was shortened, perhaps in the middle of a secret.
const CUT: char = '…';

pub struct Masker {
    secrets: Vec<Secret>,
    /// Its patterns are the values of `secrets`, in their order.
    searcher: Option<AhoCorasick>,
}

pub struct Found<'a> {
    pub range: Range<usize>,
    /// `None` for one that is known only by its shape.
    pub name: Option<&'a str>,
}

pub fn label(name: Option<&str>) -> String {
    match name {
        Some(name) => format!("{LABEL_START}:{name}]"),
        None => format!("{LABEL_START}]"),
    }
}

/// The names in the labels that `text` holds.
pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let labels = text.split(LABEL_START).skip(1);
    labels.filter_map(|rest| Some(rest.strip_prefix(':')?.split_once(']')?.0))
}

impl Masker {
    pub fn new(secrets: Vec<Secret>) -> Self {
        let searcher = AhoCorasick::new(secrets.iter().map(|secret| &secret.value));
        Self { searcher: searcher.or_log("prepare the search for secrets"), secrets }
    }

    pub fn masked<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let all = self.find(text);
        if all.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut masked = String::with_capacity(text.len());
        let mut done = 0;
        for Found { range, name } in all {
            masked += &text[done..range.start];
            masked += &label(name);
            done = range.end;
        }
        Cow::Owned(masked + &text[done..])
    }

    /// In order. Secrets that overlap are found as one.
    pub fn find(&self, text: &str) -> Vec<Found<'_>> {
        let matches =
            self.searcher.iter().flat_map(|searcher| searcher.find_overlapping_iter(text));
        let mut all: Vec<Found> = matches
            .map(|it| Found { range: it.range(), name: Some(&self.secrets[it.pattern()].name) })
            .collect();
        all.extend(self.cut_in_two(text));
        all.extend(shapes::find(text).map(|range| Found { range, name: None }));
        all.sort_by_key(|found| (found.range.start, std::cmp::Reverse(found.range.end)));

        let mut apart: Vec<Found> = Vec::new();
        for found in all {
            match apart.last_mut() {
                Some(last) if found.range.start < last.range.end => {
                    last.range.end = last.range.end.max(found.range.end);
                }
                _ => apart.push(found),
            }
        }
        apart
    }

    /// The parts of values that were left on either side of a cut.
    fn cut_in_two(&self, text: &str) -> Vec<Found<'_>> {
        let mut parts = Vec::new();
        for (cut, _) in text.match_indices(CUT) {
            let rest = cut + CUT.len_utf8();
            for Secret { name, value } in &self.secrets {
                let splits = || value.char_indices().map(|(at, _)| value.split_at(at));
                let heads = splits().rev().map(|(head, _)| head);
                let head = heads
                    .take_while(|it| it.len() >= SHORTEST)
                    .find(|it| text[..cut].ends_with(it));
                let tails = splits().map(|(_, tail)| tail);
                let tail = tails
                    .take_while(|it| it.len() >= SHORTEST)
                    .find(|it| text[rest..].starts_with(it));
                let ranges =
                    [head.map(|it| cut - it.len()..cut), tail.map(|it| rest..rest + it.len())];
                parts.extend(
                    ranges.into_iter().flatten().map(|range| Found { range, name: Some(name) }),
                );
            }
        }
        parts
    }

    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    pub fn secrets_in(&self, file: impl Read) -> io::Result<Vec<&Secret>> {
        let mut secrets = Vec::new();
        let Some(searcher) = self.searcher.as_ref().filter(|it| it.patterns_len() > 0) else {
            return Ok(secrets);
        };
        for found in searcher.stream_find_iter(file) {
            let secret = &self.secrets[found?.pattern()];
            if !secrets.contains(&secret) {
                secrets.push(secret);
            }
        }
        Ok(secrets)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        let secret = |name: &str, value: &str| Secret { name: name.into(), value: value.into() };
        let secrets = vec![secret("A", "q7Lm2xPé9zKw4Rt8"), secret("B", "4Rt8-and-more-77")];
        Masker::new(secrets).masked(text).into_owned()
    }

    #[test]
    fn no_part_of_a_value_is_left() {
        assert_eq!(
            masked("a=q7Lm2xPé9zKw4Rt8, again q7Lm2xPé9zKw4Rt8"),
            "a=[secret:A], again [secret:A]"
        );
        assert_eq!(masked("(q7Lm2xPé9zKw4Rt8-and-more-77)"), "([secret:A])");
        assert_eq!(masked("cut q7Lm2xPé9z… and …Pé9zKw4Rt8."), "cut [secret:A]… and …[secret:A].");
        assert_eq!(masked("q7Lm… is too little to tell"), "q7Lm… is too little to tell");
    }
}
