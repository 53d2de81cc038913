//! Matrix products for AVX2 in GGUF's Q8_0 format, which small models are often published in.

use std::{arch::x86_64::__m256i, array};

use candle_core::{Module, Result, Tensor, quantized::QTensor};
use pulp::{NullaryFnOnce, cast, x86::V3};
use rayon::prelude::*;

use super::{
    Matrix,
    avx2::from_bands,
    block::{half_float, round_to_bytes},
};

const BLOCK: usize = 32;
/// Each vector lane works on a row of its own.
const ROWS: usize = 8;
/// The sums for this many tokens fit in the registers.
const TOKENS: usize = 4;
/// A thread takes this many bands of rows at a time.
const BANDS_PER_TASK: usize = 8;

pub(super) fn tiled(simd: V3, weights: &QTensor) -> Result<Matrix> {
    let (rows, columns) = weights.shape().dims2()?;
    let (bytes, blocks_per_row) = (weights.data()?, columns / BLOCK);
    // A block is a half float and its values.
    let blocks = bytes.as_chunks::<{ 2 + BLOCK }>().0;
    let tile = |index: usize| {
        let (band, place) = (index / blocks_per_row, index % blocks_per_row);
        let block = |row: usize| &blocks[(band * ROWS + row) * blocks_per_row + place];
        let quad = |quad: usize| array::from_fn(|row| block(row)[2..].as_chunks().0[quad]);
        Tile { quads: array::from_fn(quad), scales: array::from_fn(|row| half_float(block(row))) }
    };
    let tiles = (0..rows / ROWS * blocks_per_row).into_par_iter().map(tile).collect();
    Ok(Box::new(Tiled { simd, tiles, blocks_per_row }))
}

/// One block from each row of a band. A quad is four neighbouring columns.
#[repr(align(32))]
struct Tile {
    quads: [[[u8; 4]; ROWS]; BLOCK / 4],
    scales: [f32; ROWS],
}

struct Inputs {
    values: [i8; BLOCK],
    scale: f32,
}

struct Tiled {
    simd: V3,
    tiles: Vec<Tile>,
    blocks_per_row: usize,
}

// These two are not closures, because what is not inlined into `vectorize` is compiled without AVX2.

struct Rounding<'a>(&'a [f32; BLOCK]);

impl NullaryFnOnce for Rounding<'_> {
    type Output = Inputs;

    #[inline(always)]
    fn call(self) -> Inputs {
        let (values, scale) = round_to_bytes(self.0);
        Inputs { values, scale }
    }
}

/// A band's products with `N` tokens, whose blocks are in `inputs`, one token after another.
struct BandProduct<'a, const N: usize> {
    simd: V3,
    band: &'a [Tile],
    inputs: &'a [Inputs],
}

impl<const N: usize> NullaryFnOnce for BandProduct<'_, N> {
    type Output = [[f32; ROWS]; N];

    #[inline(always)]
    fn call(self) -> Self::Output {
        let Self { simd: V3 { avx, avx2, fma, .. }, band, inputs } = self;
        let tokens: [&[Inputs]; N] = array::from_fn(|at| &inputs[at * band.len()..][..band.len()]);
        let (ones, mut totals) = (avx._mm256_set1_epi16(1), [avx._mm256_setzero_ps(); N]);
        for (block, tile) in band.iter().enumerate() {
            let mut sums = [avx._mm256_setzero_si256(); N];
            for (quad, &weights) in tile.quads.iter().enumerate() {
                // One factor must be unsigned, so the weights' signs move to the inputs.
                let weights: __m256i = cast(weights);
                let sizes = avx2._mm256_abs_epi8(weights);
                for (sum, token) in sums.iter_mut().zip(tokens) {
                    let four = cast(token[block].values.as_chunks::<4>().0[quad]);
                    let signed = avx2._mm256_sign_epi8(avx._mm256_set1_epi32(four), weights);
                    let pairs = avx2._mm256_maddubs_epi16(sizes, signed);
                    *sum = avx2._mm256_add_epi32(*sum, avx2._mm256_madd_epi16(pairs, ones));
                }
            }
            for ((total, sum), token) in totals.iter_mut().zip(sums).zip(tokens) {
                let scale = avx._mm256_set1_ps(token[block].scale);
                let scales = avx._mm256_mul_ps(cast(tile.scales), scale);
                *total = fma._mm256_fmadd_ps(scales, avx._mm256_cvtepi32_ps(sum), *total);
            }
        }
        totals.map(cast)
    }
}

impl Module for Tiled {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let (simd, blocks, tokens) = (self.simd, self.blocks_per_row, input.dim(0)?);
        let input: Vec<f32> = input.reshape(tokens * blocks * BLOCK)?.to_vec1()?;
        let rounded = input.as_chunks().0.par_iter().with_min_len(512);
        let inputs: Vec<_> = rounded.map(|block| simd.vectorize(Rounding(block))).collect();
        let mut outputs = vec![[0.0; ROWS]; self.tiles.len() / blocks * tokens];
        let work = self.tiles.par_chunks(blocks).zip(outputs.par_chunks_mut(tokens));
        work.with_max_len(BANDS_PER_TASK).for_each(|(band, outputs)| {
            let (several, single) = outputs.as_chunks_mut::<TOKENS>();
            let (of_several, of_single) = inputs.split_at(several.len() * TOKENS * blocks);
            for (outputs, inputs) in several.iter_mut().zip(of_several.chunks(TOKENS * blocks)) {
                *outputs = simd.vectorize(BandProduct { simd, band, inputs });
            }
            for (output, inputs) in single.iter_mut().zip(of_single.chunks(blocks)) {
                [*output] = simd.vectorize(BandProduct { simd, band, inputs });
            }
        });
        from_bands(&outputs, tokens)
    }
}
