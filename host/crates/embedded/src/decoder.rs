//! The transformer that all the supported families share.
//!
//! Candle's own quantised models hide their attention cache, and reusing a prefix needs it.

use std::{fs::File, io::BufReader, sync::Arc};

use candle_core::{
    Device, Module, Result, Tensor,
    quantized::{QTensor, gguf_file::Content},
};
use candle_nn::{
    ops::{rms_norm, softmax_last_dim},
    rotary_emb::{rope, rope_i},
};

use super::{
    attention_cache::AttentionCache,
    matrix::{Matrix, matrix},
    shape::Shape,
};

pub(crate) struct Weights<'a> {
    pub content: &'a Content,
    pub file: BufReader<File>,
}

impl Weights<'_> {
    fn quantised(&mut self, name: &str) -> Result<QTensor> {
        self.content.tensor(&mut self.file, name, &Device::Cpu)
    }

    fn dequantised(&mut self, name: &str) -> Result<Tensor> {
        self.quantised(name)?.dequantize(&Device::Cpu)
    }

    fn has(&self, name: &str) -> bool {
        self.content.tensor_infos.contains_key(name)
    }

    fn optional(&mut self, name: &str) -> Result<Option<Tensor>> {
        self.has(name).then(|| self.dequantised(name)).transpose()
    }

    fn linear(&mut self, name: &str) -> Result<Linear> {
        Ok(Linear {
            weight: matrix(self.quantised(&format!("{name}.weight"))?.into())?,
            bias: self.optional(&format!("{name}.bias"))?,
        })
    }
}

struct Linear {
    weight: Matrix,
    bias: Option<Tensor>,
}

impl Module for Linear {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let output = self.weight.forward(input)?;
        self.bias.as_ref().map_or(Ok(output.clone()), |bias| output.broadcast_add(bias))
    }
}

struct Layer {
    attention_norm: Tensor,
    query: Linear,
    key: Linear,
    /// Qwen3 normalises each head's queries and keys.
    query_norm: Option<Tensor>,
    key_norm: Option<Tensor>,
    value: Linear,
    output: Linear,
    feed_forward_norm: Tensor,
    gate: Linear,
    up: Linear,
    down: Linear,
}

impl Layer {
    fn load(weights: &mut Weights, index: usize) -> Result<Self> {
        let name = |part: &str| format!("blk.{index}.{part}");
        Ok(Self {
            attention_norm: weights.dequantised(&name("attn_norm.weight"))?,
            query: weights.linear(&name("attn_q"))?,
            key: weights.linear(&name("attn_k"))?,
            query_norm: weights.optional(&name("attn_q_norm.weight"))?,
            key_norm: weights.optional(&name("attn_k_norm.weight"))?,
            value: weights.linear(&name("attn_v"))?,
            output: weights.linear(&name("attn_output"))?,
            feed_forward_norm: weights.dequantised(&name("ffn_norm.weight"))?,
            gate: weights.linear(&name("ffn_gate"))?,
            up: weights.linear(&name("ffn_up"))?,
            down: weights.linear(&name("ffn_down"))?,
        })
    }
}

/// The positional encoding and the attention mask of a batch of new tokens.
struct Positions {
    cosines: Tensor,
    sines: Tensor,
    /// Hides later tokens from earlier ones. A single token has none to hide.
    mask: Option<Tensor>,
}

pub(crate) struct Decoder {
    shape: Shape,
    embeddings: Arc<QTensor>,
    layers: Vec<Layer>,
    output_norm: Tensor,
    output: Matrix,
    rotary_frequencies: Tensor,
}

impl Decoder {
    pub fn load(mut weights: Weights, shape: Shape) -> Result<Self> {
        let embeddings = Arc::new(weights.quantised("token_embd.weight")?);
        let output = if weights.has("output.weight") {
            matrix(weights.quantised("output.weight")?.into())?
        } else {
            matrix(embeddings.clone())?
        };
        let mut frequencies = Tensor::from_iter(shape.rotary_frequencies(), &Device::Cpu)?;
        if let Some(divisors) = weights.optional("rope_freqs.weight")? {
            frequencies = (frequencies / divisors)?;
        }
        Ok(Self {
            layers: (0..shape.layers)
                .map(|i| Layer::load(&mut weights, i))
                .collect::<Result<_>>()?,
            output_norm: weights.dequantised("output_norm.weight")?,
            rotary_frequencies: frequencies.unsqueeze(0)?,
            shape,
            embeddings,
            output,
        })
    }

    /// Reads `tokens` after those in `cache`, and returns the logits that follow each of the last
    /// `outputs` of them.
    pub fn forward(
        &self,
        tokens: &[u32],
        outputs: usize,
        cache: &mut AttentionCache,
    ) -> Result<Vec<Vec<f32>>> {
        let Shape { norm_epsilon: epsilon, scales, .. } = self.shape;
        let positions = self.positions(cache.length(), tokens.len())?;
        let embedded = self.embeddings.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        let mut state = scaled(embedded, scales.embedding_multiplier)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let input = rms_norm(&state, &layer.attention_norm, epsilon)?;
            let attended = self.attend(index, &input, &positions, cache)?;
            state = (state + scaled(attended, scales.residual_multiplier)?)?;
            let input = rms_norm(&state, &layer.feed_forward_norm, epsilon)?;
            let gated = (layer.gate.forward(&input)?.silu()? * layer.up.forward(&input)?)?;
            state = (state + scaled(layer.down.forward(&gated)?, scales.residual_multiplier)?)?;
        }
        cache.commit(tokens);
        let last = state.narrow(0, tokens.len() - outputs, outputs)?.force_contiguous()?;
        let logits = self.output.forward(&rms_norm(&last, &self.output_norm, epsilon)?)?;
        scaled(logits, scales.logits_scaling.map(f32::recip))?.to_vec2()
    }

    fn positions(&self, start: usize, count: usize) -> Result<Positions> {
        let total = start + count;
        let indices = Tensor::from_iter((start..total).map(|index| index as f32), &Device::Cpu)?;
        let angles = indices.unsqueeze(1)?.broadcast_mul(&self.rotary_frequencies)?;
        let hidden = |cell: usize| cell % total > start + cell / total;
        let mask =
            (0..count * total).map(|cell| if hidden(cell) { f32::NEG_INFINITY } else { 0.0 });
        let mask =
            (count > 1).then(|| Tensor::from_vec(mask.collect(), (count, total), &Device::Cpu));
        Ok(Positions { cosines: angles.cos()?, sines: angles.sin()?, mask: mask.transpose()? })
    }

    fn attend(
        &self,
        index: usize,
        input: &Tensor,
        positions: &Positions,
        cache: &mut AttentionCache,
    ) -> Result<Tensor> {
        let Shape { heads, kv_heads, head_size, rotary_interleaved, norm_epsilon, scales, .. } =
            self.shape;
        let (layer, count) = (&self.layers[index], input.dim(0)?);
        let rotate = if rotary_interleaved { rope_i } else { rope };
        let by_head = |linear: &Linear, norm: &Option<Tensor>, heads: usize| {
            let mut output = linear.forward(input)?.reshape((1, count, heads, head_size))?;
            if let Some(norm) = norm {
                output = rms_norm(&output, norm, norm_epsilon)?;
            }
            let output = output.transpose(1, 2)?.contiguous()?;
            match self.shape.uses_positions(index) {
                true => rotate(&output, &positions.cosines, &positions.sines),
                false => Ok(output),
            }
        };
        let keys = by_head(&layer.key, &layer.key_norm, kv_heads)?;
        let keys = keys.squeeze(0)?.transpose(0, 1)?.contiguous()?;
        let values = layer.value.forward(input)?.reshape((count, kv_heads, head_size))?;
        let [keys, values] = cache.extend(index, &keys, &values)?;
        // Query heads that share a key head become rows of one matrix, so keys are never copied.
        let grouped = (kv_heads, heads / kv_heads * count, ());
        let scale =
            scales.attention_multiplier.map_or((head_size as f64).sqrt().recip(), f64::from);
        let queries = (by_head(&layer.query, &layer.query_norm, heads)? * scale)?;
        let mut scores = queries.reshape(grouped)?.matmul(&keys.permute((1, 2, 0))?)?;
        if let Some(mask) = &positions.mask {
            scores = scores.reshape((heads, count, ()))?.broadcast_add(mask)?.reshape(grouped)?;
        }
        let mixed = softmax_last_dim(&scores)?.matmul(&values.transpose(0, 1)?)?;
        let mixed = mixed.reshape((heads, count, head_size))?.transpose(0, 1)?;
        layer.output.forward(&mixed.reshape((count, heads * head_size))?)
    }
}

fn scaled(tensor: Tensor, factor: Option<f32>) -> Result<Tensor> {
    match factor {
        Some(factor) => tensor * f64::from(factor),
        None => Ok(tensor),
    }
}
