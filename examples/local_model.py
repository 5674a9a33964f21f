"""A chat model from Hugging Face, or from a folder, against novices.

python local_model.py MODEL [GAME] [DEALS] [TOKENS] [TABLE]

TOKENS is the longest reply. TABLE is JSON, such as '{"players": 3, "families": 4}'.
"""

import json
import sys
from collections import Counter

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from parlour import evaluation, frontends

if len(sys.argv) < 2:
    sys.exit(__doc__)
name = sys.argv[1]
game = sys.argv[2] if len(sys.argv) > 2 else "sevens"
deals = int(sys.argv[3]) if len(sys.argv) > 3 else 5
longest = int(sys.argv[4]) if len(sys.argv) > 4 else 256
table = json.loads(sys.argv[5]) if len(sys.argv) > 5 else {}

device = "cuda" if torch.cuda.is_available() else "cpu"
tokenizer = AutoTokenizer.from_pretrained(name)
# Most CPUs are far slower at the half precision in which models are stored.
model = AutoModelForCausalLM.from_pretrained(name, dtype="float32" if device == "cpu" else "auto")
model.to(device)
used: Counter[str] = Counter()


def reply(messages: list[dict[str, str]]) -> str:
    inputs = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    ).to(device)
    read = inputs["input_ids"].shape[1]
    written = model.generate(**inputs, max_new_tokens=longest, do_sample=False)[0, read:]
    used.update({"calls": 1, "tokens read": read, "tokens written": len(written)})
    return tokenizer.decode(written, skip_special_tokens=True)


bot = frontends.TextBot(reply, workers=1, name=name)  # One model makes one reply at a time.
score = evaluation.evaluate(game, bot, against="novice", deals=deals, **table)
print(score)
print("A game:", ", ".join(f"{count / score.games:,.1f} {what}" for what, count in used.items()))
