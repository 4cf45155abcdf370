"""Text generation with a small language model, whose imports are deep and many."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "distilbert/distilgpt2"

tokens = AutoTokenizer.from_pretrained(MODEL)(
    "A profiler shows where the time goes. " * 12, return_tensors="pt"
)
model = AutoModelForCausalLM.from_pretrained(MODEL)
for use_cache in (True, False):
    model.generate(**tokens, max_new_tokens=30, do_sample=False, use_cache=use_cache)
with torch.no_grad():
    logits = [model(**tokens).logits for _ in range(20)]
