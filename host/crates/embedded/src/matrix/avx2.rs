//! Matrix products for AVX2, which are several times as fast as Candle's on such a processor.
//!
//! Products of bytes are summed in 16 bits for as long as they cannot overflow, and then in 32 bits
//! for a whole block, so floats are touched once in 256 columns.

use std::{
    arch::x86_64::{__m256, __m256i, _MM_HINT_T0},
    array,
    hint::black_box,
    ptr,
};

use candle_core::{
    Device, Module, Result, Tensor,
    quantized::{GgmlDType, QTensor},
};
use pulp::{NullaryFnOnce, cast, x86::V3};
use rayon::prelude::*;

use super::{
    Matrix,
    block::{BLOCK, Inputs, Weights, read_q4_k, read_q6_k},
    q8,
    tile::{QUADS, Quad, ROWS, Tile},
};

/// The sums for this many tokens fit in the registers.
const TOKENS: usize = 4;
/// A thread takes this many bands of 16 rows at a time.
const BANDS_PER_TASK: usize = 4;

/// Returns `None` if the processor, the format or the shape does not suit this kernel.
pub(super) fn tiled(weights: &QTensor) -> Result<Option<Matrix>> {
    let (rows, _) = weights.shape().dims2()?;
    let Some(simd) = V3::try_new().filter(|_| rows % ROWS == 0) else { return Ok(None) };
    Ok(match weights.dtype() {
        GgmlDType::Q4K => Some(Box::new(Tiled::<8, 0>::new(simd, weights, read_q4_k)?)),
        GgmlDType::Q6K => Some(Box::new(Tiled::<16, 16>::new(simd, weights, read_q6_k)?)),
        GgmlDType::Q8_0 => Some(q8::tiled(simd, weights)?),
        _ => None,
    })
}

struct Tiled<const GROUPS: usize, const HIGH: usize> {
    simd: V3,
    /// Each band of 16 rows has its tiles in the order of their columns.
    tiles: Vec<Tile<GROUPS, HIGH>>,
    blocks_per_row: usize,
}

/// A tile's values as bytes, which serve all the tokens.
#[repr(align(64))]
struct Unpacked([Quad; QUADS]);

impl<const GROUPS: usize, const HIGH: usize> Tiled<GROUPS, HIGH> {
    /// The quads whose products fit in 16 bits: 8 × 2 × 15 × 127, or 2 × 2 × 63 × 127.
    const QUADS_PER_SUM: usize = if HIGH == 0 { 8 } else { 2 };

    fn new(simd: V3, weights: &QTensor, read: fn(&[u8]) -> Weights<GROUPS>) -> Result<Self> {
        let (bytes, block_bytes) = (weights.data()?, weights.dtype().type_size());
        let (rows, columns) = weights.shape().dims2()?;
        let blocks_per_row = columns / BLOCK;
        let tile = |index: usize| {
            let (band, block) = (index / blocks_per_row, index % blocks_per_row);
            let start = |row: usize| ((band * ROWS + row) * blocks_per_row + block) * block_bytes;
            Tile::new(&array::from_fn(|row| read(&bytes[start(row)..][..block_bytes])))
        };
        let tiles = (0..rows / ROWS * blocks_per_row).into_par_iter().map(tile).collect();
        Ok(Self { simd, tiles, blocks_per_row })
    }

    /// Each array of two vectors holds rows 0 to 7, and 8 to 15. `is_last` says that no more tokens
    /// need this tile.
    #[inline(always)]
    fn multiply_tile<const N: usize>(
        &self,
        tile: &Tile<GROUPS, HIGH>,
        unpacked: &Unpacked,
        inputs: &[Inputs<GROUPS>; N],
        outputs: &mut [[f32; ROWS]; N],
        is_last: bool,
    ) {
        let V3 { avx, avx2, fma, .. } = self.simd;
        let zeros = [[avx._mm256_setzero_si256(); 2]; N];
        let mut totals = zeros;
        // If the compiler unrolls a long sum for several tokens, it runs out of registers.
        let quads_per_sum =
            if N > 1 && HIGH == 0 { black_box(Self::QUADS_PER_SUM) } else { Self::QUADS_PER_SUM };
        for run in 0..QUADS / Self::QUADS_PER_SUM {
            let (first, mut sums) = (run * Self::QUADS_PER_SUM, zeros);
            if is_last {
                self.prefetch_after(tile, run);
            }
            for quad in first..(first + quads_per_sum).min(QUADS) {
                let weights: [__m256i; 2] = cast(unpacked.0[quad]);
                for (sums, input) in sums.iter_mut().zip(inputs) {
                    let four = avx._mm256_set1_epi32(cast(input.values.as_chunks::<4>().0[quad]));
                    for (sum, weights) in sums.iter_mut().zip(weights) {
                        *sum =
                            avx2._mm256_add_epi16(*sum, avx2._mm256_maddubs_epi16(weights, four));
                    }
                }
            }
            let scales = self.doubled(tile.group_scales[first * GROUPS / QUADS]);
            for (totals, sums) in totals.iter_mut().zip(sums) {
                for half in 0..2 {
                    let scaled = avx2._mm256_madd_epi16(sums[half], scales[half]);
                    totals[half] = avx2._mm256_add_epi32(totals[half], scaled);
                }
            }
        }
        let [scales, offsets]: [[__m256; 2]; 2] = [cast(tile.scales), cast(tile.offsets)];
        for ((output, input), totals) in outputs.iter_mut().zip(inputs).zip(totals) {
            let (mut sums, input_scale): ([__m256; 2], _) =
                (cast(*output), avx._mm256_set1_ps(input.scale));
            let offset_totals = self.offset_totals(tile, input);
            for half in 0..2 {
                let offset =
                    avx._mm256_mul_ps(offsets[half], avx._mm256_cvtepi32_ps(offset_totals[half]));
                let total =
                    fma._mm256_fmsub_ps(scales[half], avx._mm256_cvtepi32_ps(totals[half]), offset);
                sums[half] = fma._mm256_fmadd_ps(input_scale, total, sums[half]);
            }
            *output = cast(sums);
        }
    }

    /// Asks for one run's share of the next tile, so that memory is read while this one is multiplied.
    #[inline(always)]
    fn prefetch_after(&self, tile: &Tile<GROUPS, HIGH>, run: usize) {
        const LINE_BYTES: usize = 64;
        let lines = size_of_val(tile).div_ceil(LINE_BYTES * QUADS / Self::QUADS_PER_SUM);
        let next = ptr::from_ref(tile).wrapping_add(1).cast::<i8>();
        for line in run * lines..(run + 1) * lines {
            self.simd.sse._mm_prefetch::<_MM_HINT_T0>(next.wrapping_add(line * LINE_BYTES));
        }
    }

    /// Widens each row's scale to 16 bits, twice over, for the two sums in that row's lane.
    #[inline(always)]
    fn doubled(&self, scales: [i8; ROWS]) -> [__m256i; 2] {
        let (V3 { sse2, avx2, .. }, scales) = (self.simd, cast(scales));
        [
            avx2._mm256_cvtepi8_epi16(sse2._mm_unpacklo_epi8(scales, scales)),
            avx2._mm256_cvtepi8_epi16(sse2._mm_unpackhi_epi8(scales, scales)),
        ]
    }

    /// For each row, the sum over the groups of their offsets times their inputs.
    #[inline(always)]
    fn offset_totals(&self, tile: &Tile<GROUPS, HIGH>, input: &Inputs<GROUPS>) -> [__m256i; 2] {
        let V3 { avx, avx2, .. } = self.simd;
        let mut totals = [avx._mm256_setzero_si256(); 2];
        let pairs = input.group_sums.as_chunks::<2>().0;
        for (offsets, &sums) in tile.group_offsets.as_chunks::<2>().0.iter().zip(pairs) {
            let sums = avx._mm256_set1_epi32(cast(sums));
            for (total, &offsets) in totals.iter_mut().zip(offsets) {
                let offsets = avx2._mm256_cvtepi8_epi16(cast(offsets));
                *total = avx2._mm256_add_epi32(*total, avx2._mm256_madd_epi16(offsets, sums));
            }
        }
        totals
    }
}

// These two are not closures, because what is not inlined into `vectorize` is compiled without AVX2.

struct Rounding<'a, const GROUPS: usize>(&'a [f32; BLOCK]);

impl<const GROUPS: usize> NullaryFnOnce for Rounding<'_, GROUPS> {
    type Output = Inputs<GROUPS>;

    #[inline(always)]
    fn call(self) -> Inputs<GROUPS> {
        Inputs::round(self.0)
    }
}

/// Adds a band's products to each token's `outputs`.
struct BandProduct<'a, const GROUPS: usize, const HIGH: usize> {
    matrix: &'a Tiled<GROUPS, HIGH>,
    band: &'a [Tile<GROUPS, HIGH>],
    /// All tokens' first blocks, then their second ones, and so on.
    inputs: &'a [Inputs<GROUPS>],
    outputs: &'a mut [[f32; ROWS]],
}

impl<const GROUPS: usize, const HIGH: usize> NullaryFnOnce for BandProduct<'_, GROUPS, HIGH> {
    type Output = ();

    #[inline(always)]
    fn call(self) {
        let Self { matrix, band, inputs, outputs } = self;
        let mut unpacked = Unpacked([[0; 4 * ROWS]; QUADS]);
        for (tile, inputs) in band.iter().zip(inputs.chunks_exact(outputs.len())) {
            tile.unpack(&mut unpacked.0);
            let (several, single) = inputs.as_chunks::<TOKENS>();
            let (of_several, of_single) = outputs.as_chunks_mut::<TOKENS>();
            let mut left = inputs.len();
            for (inputs, outputs) in several.iter().zip(of_several) {
                left -= TOKENS;
                matrix.multiply_tile(tile, &unpacked, inputs, outputs, left == 0);
            }
            for (input, output) in single.iter().zip(of_single) {
                let (inputs, outputs) = (array::from_ref(input), array::from_mut(output));
                left -= 1;
                matrix.multiply_tile(tile, &unpacked, inputs, outputs, left == 0);
            }
        }
    }
}

impl<const GROUPS: usize, const HIGH: usize> Module for Tiled<GROUPS, HIGH> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let (simd, blocks, tokens) = (self.simd, self.blocks_per_row, input.dim(0)?);
        let input: Vec<f32> = input.reshape(tokens * blocks * BLOCK)?.to_vec1()?;
        let round = |index: usize| {
            let block = &input.as_chunks().0[index % tokens * blocks + index / tokens];
            simd.vectorize(Rounding(block))
        };
        let inputs: Vec<_> =
            (0..tokens * blocks).into_par_iter().with_min_len(64).map(round).collect();
        let bands = self.tiles.len() / blocks;
        let mut outputs = vec![[0.0; ROWS]; bands * tokens];
        let work = self.tiles.par_chunks(blocks).zip(outputs.par_chunks_mut(tokens));
        work.with_max_len(BANDS_PER_TASK).for_each(|(band, outputs)| {
            simd.vectorize(BandProduct { matrix: self, band, inputs: &inputs, outputs });
        });
        from_bands(&outputs, tokens)
    }
}

/// Makes `[tokens, rows]` of `outputs`, which has each band of `N` rows for all the tokens in turn.
pub(super) fn from_bands<const N: usize>(outputs: &[[f32; N]], tokens: usize) -> Result<Tensor> {
    let (bands, mut by_token) = (outputs.len() / tokens, vec![[0.0; N]; outputs.len()]);
    by_token.par_chunks_mut(bands).enumerate().for_each(|(token, row)| {
        let of_token = outputs[token..].iter().step_by(tokens);
        row.iter_mut().zip(of_token).for_each(|(place, output)| *place = *output);
    });
    Tensor::from_vec(by_token.into_flattened(), (tokens, bands * N), &Device::Cpu)
}

#[cfg(test)]
mod tests {
    use rand::Rng;
    use rase_core::seeded_rng;

    use super::*;

    fn random(rows: usize, columns: usize) -> Tensor {
        let mut rng = seeded_rng(&(rows, columns));
        let values = (0..rows * columns).map(|_| rng.random_range(-1f32..1.0));
        Tensor::from_vec(values.collect(), (rows, columns), &Device::Cpu).unwrap()
    }

    /// The largest error of the product, as a share of the largest exact output.
    fn error(weights: &Tensor, format: GgmlDType, input: &Tensor) -> f32 {
        let weights = QTensor::quantize(weights, format).unwrap();
        let exact = input.matmul(&weights.dequantize(&Device::Cpu).unwrap().t().unwrap()).unwrap();
        let product = tiled(&weights).unwrap().expect("the processor has AVX2").forward(input);
        let largest = |of: Tensor| of.abs().unwrap().max_all().unwrap().to_scalar::<f32>().unwrap();
        largest((product.unwrap() - &exact).unwrap()) / largest(exact)
    }

    #[test]
    fn products_are_those_of_the_dequantised_weights() {
        for format in [GgmlDType::Q4K, GgmlDType::Q6K, GgmlDType::Q8_0] {
            for tokens in [1, 4, 7] {
                let error = error(&random(48, 768), format, &random(tokens, 768));
                assert!(error < 0.01, "{format:?}, {tokens} tokens: {error}");
            }
        }
    }

    #[test]
    fn the_largest_values_do_not_overflow() {
        let ones = Tensor::ones((1, 256), candle_core::DType::F32, &Device::Cpu).unwrap();
        // Each group has one weight of the opposite sign, which gives the others its extreme value.
        let weights = (0..16 * 256).map(|i| if i % 16 == 0 { -1.03f32 } else { 1.0 });
        let weights = Tensor::from_vec(weights.collect(), (16, 256), &Device::Cpu).unwrap();
        for format in [GgmlDType::Q4K, GgmlDType::Q6K, GgmlDType::Q8_0] {
            assert!(error(&weights, format, &ones) < 1e-4);
            assert!(error(&weights, format, &ones.neg().unwrap()) < 1e-4);
        }
    }

    #[test]
    fn other_formats_and_shapes_are_left_to_candle() {
        for (rows, format) in [(16, GgmlDType::Q5_0), (17, GgmlDType::Q4K)] {
            let weights = QTensor::quantize(&random(rows, 256), format).unwrap();
            assert!(tiled(&weights).unwrap().is_none());
        }
    }
}
