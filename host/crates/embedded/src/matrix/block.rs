//! Blocks of 256 weights in GGUF's Q4_K and Q6_K formats, and of 256 inputs rounded to bytes.

use std::array;

use half::f16;

pub(super) const BLOCK: usize = 256;

/// A block in `GROUPS` equal groups. A weight in group `g` is
/// `scale * group_scales[g] * value - offset * group_offsets[g]`.
pub(super) struct Weights<const GROUPS: usize> {
    pub values: [u8; BLOCK],
    pub scale: f32,
    pub group_scales: [i8; GROUPS],
    pub offset: f32,
    pub group_offsets: [i8; GROUPS],
}

pub(super) fn half_float(bytes: &[u8]) -> f32 {
    f16::from_le_bytes([bytes[0], bytes[1]]).to_f32()
}

/// Unpacks values of `bits` bits. Each run of `RUN` bytes has `RUN` values in its lowest bits, the
/// next `RUN` values above those, and so on.
fn unpack<const RUN: usize>(bytes: &[u8], bits: usize) -> [u8; BLOCK] {
    let (mut values, per_byte) = ([0; BLOCK], 8 / bits);
    for (index, run) in values.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
        let (source, shift) =
            (&bytes.as_chunks::<RUN>().0[index / per_byte], index % per_byte * bits);
        run.iter_mut().zip(source).for_each(|(value, byte)| *value = (byte >> shift) % (1 << bits));
    }
    values
}

/// Reads two half floats, 12 bytes of six-bit scales and offsets, and 128 bytes of four-bit values.
pub(super) fn read_q4_k(bytes: &[u8]) -> Weights<8> {
    let (packed, values) = (&bytes[4..16], &bytes[16..]);
    let six_bits = |group: usize, start: usize| match group.checked_sub(4) {
        None => packed[start + group] & 63,
        Some(later) => (packed[8 + later] >> start) & 15 | (packed[start + later] >> 6) << 4,
    };
    Weights {
        values: unpack::<32>(values, 4),
        scale: half_float(bytes),
        group_scales: array::from_fn(|group| six_bits(group, 0) as i8),
        offset: half_float(&bytes[2..]),
        group_offsets: array::from_fn(|group| six_bits(group, 4) as i8),
    }
}

/// Reads the values' low four bits, their high two bits, 16 scales and a half float. The values are
/// centred on 32.
pub(super) fn read_q6_k(bytes: &[u8]) -> Weights<16> {
    let (low, high, scale) = (&bytes[..128], &bytes[128..192], half_float(&bytes[208..]));
    let mut values = unpack::<64>(low, 4);
    values.iter_mut().zip(unpack::<32>(high, 2)).for_each(|(value, high)| *value |= high << 4);
    let group_scales = array::from_fn(|group| bytes[192 + group] as i8);
    Weights { values, scale, group_scales, offset: 32.0 * scale, group_offsets: group_scales }
}

/// A block of one token's inputs, each of which is about `scale * value`.
pub(super) struct Inputs<const GROUPS: usize> {
    pub values: [i8; BLOCK],
    pub scale: f32,
    pub group_sums: [i16; GROUPS],
}

impl<const GROUPS: usize> Inputs<GROUPS> {
    #[inline(always)]
    pub fn round(inputs: &[f32; BLOCK]) -> Self {
        let ((values, scale), mut group_sums) = (round_to_bytes(inputs), [0; GROUPS]);
        for (sum, group) in group_sums.iter_mut().zip(values.chunks_exact(BLOCK / GROUPS)) {
            *sum = group.iter().map(|&value| i16::from(value)).sum();
        }
        Self { values, scale, group_sums }
    }
}

/// Returns bytes and a scale, whose products are about the `inputs`.
#[inline(always)]
pub(super) fn round_to_bytes<const N: usize>(inputs: &[f32; N]) -> ([i8; N], f32) {
    // The bits of positive floats sort as the floats do, and integer maxima are vectorised.
    let largest = f32::from_bits(inputs.iter().fold(0, |max, x| x.abs().to_bits().max(max)));
    let factor = if largest > 0.0 { 127.0 / largest } else { 0.0 };
    let mut values = [0; N];
    for (value, input) in values.iter_mut().zip(inputs) {
        *value = (input * factor).round_ties_even() as i8;
    }
    (values, largest / 127.0)
}
