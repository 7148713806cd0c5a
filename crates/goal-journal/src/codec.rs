//! Values to payload bytes and back. No other module knows that bincode does this.

use bincode::config::Config;
use bincode::enc::write::SizeWriter;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::frame::MAX_FRAME_LEN;

/// Bounds what a length prefix can make the decoder allocate. bincode counts each integer at its
/// full width, so this is above the largest payload.
const DECODE_LIMIT: usize = 2 * MAX_FRAME_LEN;

fn config() -> impl Config {
    bincode::config::standard().with_limit::<DECODE_LIMIT>()
}

/// The values, one after another; `None` unless [`decode`] would take them back.
pub(crate) fn encode<T: Serialize + DeserializeOwned>(values: &[T]) -> Option<Vec<u8>> {
    let mut payload = Vec::with_capacity(512);
    for value in values {
        bincode::serde::encode_into_std_write(value, &mut payload, config()).ok()?;
    }
    decode::<T>(&payload, values.len()).map(|_| payload)
}

/// Exactly `count` values that fill `payload`.
pub(crate) fn decode<T: DeserializeOwned>(mut payload: &[u8], count: usize) -> Option<Vec<T>> {
    let mut values = Vec::with_capacity(count.min(16));
    for _ in 0..count {
        let (value, used) = bincode::serde::decode_from_slice(payload, config()).ok()?;
        values.push(value);
        payload = payload.get(used..)?;
    }
    payload.is_empty().then_some(values)
}

/// The length that `value` would have, without copying any of it.
pub(crate) fn encoded_len<T: Serialize>(value: &T) -> Option<u64> {
    let mut size = SizeWriter::default();
    bincode::serde::encode_into_writer(value, &mut size, config()).ok()?;
    Some(size.bytes_written as u64)
}
