//! One block from each of 16 rows, interleaved so that each vector lane works on a row of its own.

use std::array;

use super::block::{BLOCK, Weights};

pub(super) const ROWS: usize = 16;
/// The kernel multiplies four neighbouring columns, a quad, at a time.
pub(super) const QUADS: usize = BLOCK / 4;

/// One quad of each row.
pub(super) type Quad = [u8; 4 * ROWS];

/// It is as compact as the file's blocks, since writing a token is bound by reading memory. `HIGH`
/// is the length of `high_bits`, which is 0 for four-bit values.
#[repr(align(64))]
pub(super) struct Tile<const GROUPS: usize, const HIGH: usize> {
    /// Each element has the low four bits of two quads.
    low_bits: [Quad; QUADS / 2],
    /// Each element has the high two bits of four quads.
    high_bits: [Quad; HIGH],
    pub scales: [f32; ROWS],
    pub offsets: [f32; ROWS],
    pub group_scales: [[i8; ROWS]; GROUPS],
    /// Each half of the rows has, for each pair of groups, the rows' two offsets side by side.
    pub group_offsets: [[i8; ROWS]; GROUPS],
}

impl<const GROUPS: usize, const HIGH: usize> Tile<GROUPS, HIGH> {
    pub fn new(rows: &[Weights<GROUPS>; ROWS]) -> Self {
        let (mut low_bits, mut high_bits) = ([[0; 4 * ROWS]; QUADS / 2], [[0; 4 * ROWS]; HIGH]);
        for quad in 0..QUADS {
            let mut values = [[0; 4]; ROWS];
            for (four, row) in values.iter_mut().zip(rows) {
                *four = row.values.as_chunks().0[quad];
            }
            for (place, value) in values.as_flattened().iter().enumerate() {
                low_bits[quad / 2][place] |= (value & 15) << (quad % 2 * 4);
                if let Some(high) = high_bits.get_mut(quad / 4) {
                    high[place] |= (value >> 4) << (quad % 4 * 2);
                }
            }
        }
        let offset = |index: usize, place: usize| {
            let (pair, half) = (index / 2, index % 2);
            rows[half * ROWS / 2 + place / 2].group_offsets[2 * pair + place % 2]
        };
        Self {
            low_bits,
            high_bits,
            scales: rows.each_ref().map(|row| row.scale),
            offsets: rows.each_ref().map(|row| row.offset),
            group_scales: array::from_fn(|g| rows.each_ref().map(|row| row.group_scales[g])),
            group_offsets: array::from_fn(|index| array::from_fn(|place| offset(index, place))),
        }
    }

    /// Writes each value as a byte of its own.
    #[inline(always)]
    pub fn unpack(&self, quads: &mut [Quad; QUADS]) {
        for (index, four) in quads.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let high = self.high_bits.get(index).unwrap_or(&[0; 4 * ROWS]);
            let [first, second] = [&self.low_bits[2 * index], &self.low_bits[2 * index + 1]];
            for place in 0..4 * ROWS {
                four[0][place] = first[place] & 15 | (high[place] << 4) & 48;
                four[1][place] = first[place] >> 4 | (high[place] << 2) & 48;
                four[2][place] = second[place] & 15 | high[place] & 48;
                four[3][place] = second[place] >> 4 | (high[place] >> 2) & 48;
            }
        }
    }
}
