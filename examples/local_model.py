"""A chat model from Hugging Face, or from a folder, against novices."""

import argparse
import json
from collections import Counter

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from parlour import evaluation, frontends

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("game", nargs="?", default="sevens")
parser.add_argument("--deals", type=int, default=5)
parser.add_argument("--tokens", type=int, default=256, help="the longest reply")
parser.add_argument("--table", type=json.loads, default={}, help='such as {"players": 3}')
parser.add_argument("--opening", default="", help='starts each reply, such as {"card": "')
args = parser.parse_args()

device = "cuda" if torch.cuda.is_available() else "cpu"
dtype = "float32" if device == "cpu" else "auto"  # Most CPUs are slow at half precision.
tokenizer = AutoTokenizer.from_pretrained(args.model)
model = AutoModelForCausalLM.from_pretrained(args.model, dtype=dtype).to(device)
used: Counter[str] = Counter()


def reply(messages: list[dict[str, str]]) -> str | None:
    chat = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    inputs = tokenizer(chat + args.opening, add_special_tokens=False, return_tensors="pt").to(
        device
    )
    read = inputs["input_ids"].shape[1]
    written = model.generate(**inputs, max_new_tokens=args.tokens, do_sample=False)[0, read:]
    used.update({"calls": 1, "tokens read": read, "tokens written": len(written)})
    if len(written) == args.tokens and int(written[-1]) not in tokenizer.all_special_ids:
        return None  # A reply that was cut off is not an answer, so the bot asks again.
    return args.opening + tokenizer.decode(written, skip_special_tokens=True)


bot = frontends.TextBot(reply, workers=1, name=args.model)  # One model writes one reply at a time.
score = evaluation.evaluate(args.game, bot, against="novice", deals=args.deals, **args.table)
print(score)
print("A game:", ", ".join(f"{count / score.games:,.1f} {what}" for what, count in used.items()))
