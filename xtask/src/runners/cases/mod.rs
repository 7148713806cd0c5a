//! The samples and their cases, a file for each language.

mod cmake;
mod go;
mod javascript;
mod packages;
mod python;
mod rust;
mod shell;

use super::case::Case;

pub fn all() -> Vec<Case> {
    let groups = [
        go::cases,
        javascript::cases,
        rust::cases,
        python::cases,
        cmake::cases,
        shell::cases,
        packages::cases,
    ];
    groups.iter().flat_map(|cases| cases()).collect()
}
