//! The keys and values of tokens that the model has already read.
//!
//! A run sends the same skill with many instances, and switches between a few skills. So the latest
//! sequence stays in place, and long ones that it displaces are saved for reuse.

use std::collections::VecDeque;

use candle_core::{DType, Device, Result, Tensor};

use super::shape::Shape;

const GROWTH_TOKENS: usize = 256;
/// The minimum number of tokens worth saving. Fewer are cheaper to read again than to keep.
const MIN_SAVED_TOKENS: usize = 96;
const MAX_SAVED_BYTES: usize = 1 << 30;

/// Each tensor is `[tokens, kv_heads, head_size]`. A layer has two: keys, then values.
struct Sequence {
    tokens: Vec<u32>,
    tensors: Vec<Tensor>,
}

pub(crate) struct AttentionCache {
    /// The active sequence. Its tensors have spare capacity for more tokens.
    current: Sequence,
    /// The saved sequences, least recently used first.
    saved: VecDeque<Sequence>,
    bytes_per_token: usize,
}

fn shared_length(a: &[u32], b: &[u32]) -> usize {
    a.iter().zip(b).take_while(|(x, y)| x == y).count()
}

impl AttentionCache {
    pub fn new(shape: &Shape) -> Result<Self> {
        let dimensions = (GROWTH_TOKENS, shape.kv_heads, shape.head_size);
        let empty = |_| Tensor::zeros(dimensions, DType::F32, &Device::Cpu);
        let tensors = (0..2 * shape.layers).map(empty).collect::<Result<_>>()?;
        Ok(Self {
            current: Sequence { tokens: Vec::new(), tensors },
            saved: VecDeque::new(),
            bytes_per_token: 2 * shape.layers * shape.kv_heads * shape.head_size * size_of::<f32>(),
        })
    }

    pub fn length(&self) -> usize {
        self.current.tokens.len()
    }

    /// Makes the longest cached prefix of `prompt` the current sequence.
    pub fn rewind_to(&mut self, prompt: &[u32]) -> Result<()> {
        let in_place = shared_length(&self.current.tokens, prompt);
        let saved_lengths = self.saved.iter().map(|kept| shared_length(&kept.tokens, prompt));
        let best = saved_lengths.enumerate().max_by_key(|&(_, length)| length);
        let best = best.filter(|&(_, length)| length > in_place);
        let better = best.and_then(|(index, length)| Some((self.saved.remove(index)?, length)));
        if self.length() - in_place >= MIN_SAVED_TOKENS {
            self.save_current()?;
        }
        self.current.tokens.truncate(in_place);
        if let Some((sequence, length)) = better {
            for (buffer, kept) in self.current.tensors.iter().zip(&sequence.tensors) {
                buffer.slice_set(&kept.narrow(0, in_place, length - in_place)?, 0, in_place)?;
            }
            self.current.tokens = prompt[..length].to_vec();
            if sequence.tokens.len() - length >= MIN_SAVED_TOKENS {
                self.saved.push_back(sequence);
            }
        }
        Ok(())
    }

    fn save_current(&mut self) -> Result<()> {
        let tokens = self.current.tokens.clone();
        let adds_little = |kept: &Sequence| {
            kept.tokens.len() - shared_length(&kept.tokens, &tokens) < MIN_SAVED_TOKENS
        };
        self.saved.retain(|kept| !adds_little(kept));
        let Some(max_other_tokens) =
            (MAX_SAVED_BYTES / self.bytes_per_token).checked_sub(tokens.len())
        else {
            return Ok(());
        };
        while self.saved.iter().map(|kept| kept.tokens.len()).sum::<usize>() > max_other_tokens {
            self.saved.pop_front();
        }
        let copy = |tensor: &Tensor| tensor.narrow(0, 0, tokens.len())?.force_contiguous();
        let tensors = self.current.tensors.iter().map(copy).collect::<Result<_>>()?;
        self.saved.push_back(Sequence { tokens, tensors });
        Ok(())
    }

    /// Stores one layer's keys and values for new tokens, and returns those of all tokens.
    pub fn extend(&mut self, layer: usize, keys: &Tensor, values: &Tensor) -> Result<[Tensor; 2]> {
        let (start, added) = (self.length(), keys.dim(0)?);
        let mut store = |index: usize, new: &Tensor| {
            let buffer = &mut self.current.tensors[index];
            if buffer.dim(0)? < start + added {
                *buffer = buffer.pad_with_zeros(0, 0, added.next_multiple_of(GROWTH_TOKENS))?;
            }
            buffer.slice_set(new, 0, start)?;
            buffer.narrow(0, 0, start + added)
        };
        Ok([store(2 * layer, keys)?, store(2 * layer + 1, values)?])
    }

    /// Forgets the last `count` tokens.
    pub fn retract(&mut self, count: usize) {
        self.current.tokens.truncate(self.length() - count);
    }

    /// Marks `tokens` as read, once every layer has been extended by them.
    pub fn commit(&mut self, tokens: &[u32]) {
        self.current.tokens.extend_from_slice(tokens);
    }
}
