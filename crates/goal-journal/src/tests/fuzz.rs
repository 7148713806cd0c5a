//! The frame and record decoders on bytes that no writer made.

use std::sync::LazyLock;

use goal_core::{Record, State};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::{Sample, open, verify};
use crate::codec;
use crate::frame::{FILE_HEADER_LEN, FileHeader, HEAD_LEN, Head, MIN_FRAME_LEN, Salt, TRAILER_LEN};
use crate::history::History;

static SAMPLE: LazyLock<Sample> = LazyLock::new(Sample::small);

/// Goes through everything that reads a file. Each may refuse; none may panic or fail to end.
fn read_in_every_way(file: &[u8], position: u64) {
    let findings = verify(file);
    let log = open(file);
    if findings.is_ok_and(|findings| findings.is_sound()) {
        assert!(log.is_ok(), "verify passed what cannot be opened");
    }
    if let Ok(mut log) = log {
        assert!(History::after(&log, position.into()).count() <= file.len() + 1);
        assert!(History::backward(&log).count() <= file.len() + 1);
        let _ = crate::transfer::export(&log, std::io::sink());
        let _ = log.begin();
    }
}

/// Bytes that are mostly small, as tags and lengths are, with the prefixes of wide integers.
fn payload() -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![4 => 0..4_u8, 2 => 0..40_u8, 1 => 250..=255_u8, 1 => any::<u8>()], 0..80)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        cases: std::env::var("PROPTEST_CASES").map_or(1000, |cases| cases.parse().unwrap()),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_journal_with_bytes_spliced_in(
        edits in vec((any::<Index>(), 0..60_usize, payload()), 1..4),
        position in 0..80_u64,
    ) {
        let mut file = SAMPLE.bytes.clone();
        for (at, removed, inserted) in edits {
            let at = at.index(file.len());
            file.splice(at..file.len().min(at + removed), inserted);
        }
        read_in_every_way(&file, position);
    }

    #[test]
    fn intact_frames_with_any_fields(
        frames in vec((0..5_u8, prop_oneof![0..3_u64, any::<u64>(), Just(u64::MAX)], prop_oneof![0..3_u32, any::<u32>()], payload()), 0..4),
        position in prop_oneof![0..4_u64, any::<u64>()],
    ) {
        let salt = Salt::new(1);
        let mut file = FileHeader::encode(1, salt);
        for (kind, sequence, count, payload) in frames {
            let (offset, len) = (file.len() as u64, (MIN_FRAME_LEN + payload.len()) as u32);
            file.extend(Head { offset, len, version: 1, kind, sequence, count }.frame(salt, &payload));
        }
        read_in_every_way(&file, position);
    }

    /// Whatever decodes is then applied, as it would be.
    #[test]
    fn real_payloads_with_bytes_changed(step in any::<Index>(), edits in vec((any::<Index>(), any::<u8>()), 1..3)) {
        let step = step.index(SAMPLE.steps.len());
        let log = open(&SAMPLE.bytes[..SAMPLE.steps[step].end]).unwrap();
        let head = log.reader(0).frame_before(log.end()).unwrap();
        let commit = SAMPLE.bytes[head.offset as usize + HEAD_LEN..head.end() as usize - TRAILER_LEN].to_vec();
        let snapshot = codec::encode(std::slice::from_ref(log.state())).unwrap();
        let [commit, snapshot] = [commit, snapshot].map(|mut payload| {
            for (at, byte) in &edits {
                *at.get_mut(&mut payload) = *byte;
            }
            payload
        });
        let mut state = codec::decode::<State>(&snapshot, 1).and_then(|mut one| one.pop()).unwrap_or_default();
        for record in codec::decode::<Record>(&commit, head.count as usize).unwrap_or_default() {
            state.apply(&record);
            prop_assert!(codec::encode(&[record]).is_some());
        }
    }

    #[test]
    fn any_bytes_as_a_file_or_a_payload(bytes in payload()) {
        let _ = (codec::decode::<Record>(&bytes, 1), codec::decode::<State>(&bytes, 1));
        read_in_every_way(&bytes, 0);
        prop_assert_eq!(open(&bytes).is_err(), bytes.len() as u64 > FILE_HEADER_LEN);
    }
}

#[test]
fn a_length_prefix_cannot_ask_for_unbounded_memory() {
    for len in [1_u64 << 28, 1 << 40, u64::MAX] {
        let payload = [&[253][..], &len.to_le_bytes()].concat();
        assert_eq!(codec::decode::<String>(&payload, 1), None);
        assert_eq!(codec::decode::<Vec<String>>(&payload, 1), None);
    }
    assert_eq!(codec::decode::<Record>(&[], u32::MAX as usize), None);
}
