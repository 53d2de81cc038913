"""Prints the tokens and the next logits that `transformers` gives for a conversation.

The arguments are a model's folder or hub id, and the messages as JSON.
"""

import datetime
import json
import sys

import torch
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast


def main(model: str, messages: str) -> None:
    tokenizer = PreTrainedTokenizerFast.from_pretrained(model)
    prompt = tokenizer.apply_chat_template(
        json.loads(messages),
        add_generation_prompt=True,
        enable_thinking=False,
        strftime_now=datetime.date(2024, 7, 26).strftime,
        tokenize=False,
    )
    tokens = tokenizer(prompt, add_special_tokens=False)["input_ids"]
    network = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    with torch.no_grad():
        logits = network(torch.tensor([tokens]), logits_to_keep=1).logits[0, -1]
    print(json.dumps([tokens, logits.tolist()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
