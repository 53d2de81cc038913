//! Quantising a folder of safetensors into one GGUF file.

use std::{
    fs,
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use candle_core::{
    DType, Device, Tensor,
    quantized::{GgmlDType, QTensor, gguf_file},
    safetensors::MmapedSafetensors,
};
use rayon::prelude::*;

use super::{Progress, shape::Shape, vocabulary};

/// The version of the conversion, which is part of a cached file's name. Raise it when a conversion
/// would give different bytes.
pub(crate) const CONVERSION_VERSION: u32 = 1;

pub(crate) fn convert(folder: &Path, target: &Path, progress: &dyn Progress) -> Result<()> {
    let (shape, rotary_divisors) = Shape::read_config(folder)?;
    let mut metadata = shape.to_gguf();
    metadata.extend(vocabulary::read_folder(folder)?);
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        files.extend(
            Some(entry?.path()).filter(|p| p.extension().is_some_and(|e| e == "safetensors")),
        );
    }
    ensure!(!files.is_empty(), "it has no .safetensors file");
    // SAFETY: the map is only read, and only during this call. It would be unsound for another
    // process to rewrite a model's weights while they are being converted.
    #[allow(unsafe_code)]
    let weights = unsafe { MmapedSafetensors::multi(&files) }?;
    let mut wanted: Vec<(String, String, u64)> = (weights.tensors().into_iter())
        .filter_map(|(name, view)| Some((gguf_name(&name)?, name, view.data().len() as u64)))
        .collect();
    wanted.sort();

    progress.begin("Quantising the model, once", wanted.iter().map(|(.., bytes)| bytes).sum());
    let quantise = |(name, original, bytes): &(String, String, u64)| {
        let tensor = weights.load(original, &Device::Cpu)?.to_dtype(DType::F32)?;
        let quantised = QTensor::quantize(&tensor, precision(name, tensor.dims(), shape.layers))?;
        progress.advance(*bytes);
        anyhow::Ok((name.clone(), quantised))
    };
    let tensors: Result<Vec<_>> = wanted.par_iter().map(quantise).collect();
    progress.end();
    let mut tensors = tensors?;
    if let Some(divisors) = rotary_divisors {
        let divisors = Tensor::new(divisors, &Device::Cpu)?;
        tensors
            .push(("rope_freqs.weight".to_owned(), QTensor::quantize(&divisors, GgmlDType::F32)?));
    }

    let file =
        tempfile::NamedTempFile::new_in(target.parent().context("the cache has no folder")?)?;
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let mut writer = BufWriter::new(file);
    gguf_file::write(&mut writer, &metadata, &tensors)?;
    writer.flush()?;
    writer.into_inner().map_err(|error| error.into_error())?.persist(target)?;
    Ok(())
}

/// Chooses a tensor's quantisation. It is close to llama.cpp's Q4_K_M: four bits, and six for the
/// most sensitive tensors.
fn precision(name: &str, dimensions: &[usize], layers: usize) -> GgmlDType {
    let layer = name.split('.').nth(1).and_then(|index| index.parse::<usize>().ok());
    let outer_layer = layer.is_some_and(|layer| layer < layers / 8 || layer >= layers - layers / 8);
    let sensitive =
        layer.is_none() || name.contains("attn_v") || (name.contains("ffn_down") && outer_layer);
    match dimensions {
        [_, columns] if columns % 256 == 0 && sensitive => GgmlDType::Q6K,
        [_, columns] if columns % 256 == 0 => GgmlDType::Q4K,
        [_, columns] if columns % 32 == 0 => GgmlDType::Q8_0,
        _ => GgmlDType::F32,
    }
}

/// Maps a safetensors name to its GGUF name, or to `None` if inference does not use the tensor.
fn gguf_name(name: &str) -> Option<String> {
    let (stem, suffix) = name.strip_prefix("model.").unwrap_or(name).rsplit_once('.')?;
    let Some((layer, part)) = stem.strip_prefix("layers.").and_then(|s| s.split_once('.')) else {
        let stem = match stem {
            "embed_tokens" => "token_embd",
            "norm" => "output_norm",
            "lm_head" => "output",
            _ => return None,
        };
        return Some(format!("{stem}.{suffix}"));
    };
    let part = match part {
        "input_layernorm" => "attn_norm",
        "self_attn.q_proj" => "attn_q",
        "self_attn.k_proj" => "attn_k",
        "self_attn.q_norm" => "attn_q_norm",
        "self_attn.k_norm" => "attn_k_norm",
        "self_attn.v_proj" => "attn_v",
        "self_attn.o_proj" => "attn_output",
        "post_attention_layernorm" => "ffn_norm",
        "mlp.gate_proj" => "ffn_gate",
        "mlp.up_proj" => "ffn_up",
        "mlp.down_proj" => "ffn_down",
        _ => return None,
    };
    Some(format!("blk.{layer}.{part}.{suffix}"))
}
