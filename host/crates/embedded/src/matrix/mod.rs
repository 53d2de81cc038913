//! A quantised weight matrix, whose products take nearly all of the model's time.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod block;
#[cfg(target_arch = "x86_64")]
mod q8;
#[cfg(target_arch = "x86_64")]
mod tile;

use std::sync::Arc;

use candle_core::{
    Module, Result,
    quantized::{QMatMul, QTensor},
};

/// Multiplies `[tokens, columns]` inputs by the transpose of `[rows, columns]` weights.
pub(crate) type Matrix = Box<dyn Module + Send + Sync>;

pub(crate) fn matrix(weights: Arc<QTensor>) -> Result<Matrix> {
    // Candle has kernels of its own for processors with AVX-512 dot products.
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("avx512vnni")
        && let Some(tiled) = avx2::tiled(&weights)?
    {
        return Ok(tiled);
    }
    Ok(Box::new(QMatMul::from_arc(weights)?))
}
