//! Long lists, a part at a time.

use std::ops::Range;

use super::address::Address;
use super::parts::Link;

/// Which rows of a long list, oldest first, the address asks for, and the links to the others.
pub fn window(address: &Address, count: usize, size: usize) -> (Range<usize>, Vec<Link>) {
    let end = address.end.map_or(count, |end| end.clamp(1, count.max(1)).min(count));
    let start = end.saturating_sub(size);
    let link = |label, end| Link::new(label, Address { end, filter: None, ..address.clone() });
    let links = [
        (end < count).then(|| link("Newest", None)),
        (end + size < count).then(|| link("Later", Some(end + size))),
        (start > 0).then(|| link("Earlier", Some(start))),
        (start > size).then(|| link("Oldest", Some(size))),
    ];
    (start..end, links.into_iter().flatten().collect())
}

/// Which rows of a list that is read from its top the address asks for, and the links to the rest.
pub fn page(address: &Address, count: usize, size: usize) -> (Range<usize>, Vec<Link>) {
    let last = count.div_ceil(size).max(1);
    let page = address.page.unwrap_or(1).clamp(1, last);
    let link =
        |label, to| Link::new(label, Address { page: Some(to), filter: None, ..address.clone() });
    let links = [
        (page > 2).then(|| link("First", 1)),
        (page > 1).then(|| link("Previous", page - 1)),
        (page < last).then(|| link("Next", page + 1)),
        (page + 1 < last).then(|| link("Last", last)),
    ];
    ((page - 1) * size..count.min(page * size), links.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_long_list_cover_it_once_and_no_address_is_out_of_range() {
        let (mut address, mut seen) = (Address::default(), Vec::new());
        loop {
            let (range, links) = window(&address, 25, 10);
            seen.extend(range.rev());
            let Some(earlier) = links.into_iter().find(|link| link.label == "Earlier") else {
                break;
            };
            address = earlier.to;
        }
        assert!(seen.into_iter().eq((0..25).rev()));
        let ending =
            |end, count| window(&Address { end: Some(end), ..Address::default() }, count, 10).0;
        assert_eq!([ending(usize::MAX, 25), ending(0, 25), ending(3, 0)], [15..25, 0..1, 0..0]);
    }
}
