"""A model behind any OpenAI-compatible server, against three novices.

python openai_server.py URL MODEL [GAME] [DEALS]

URL is the server's, such as http://127.0.0.1:8000/v1. A key, if it needs one, is $OPENAI_API_KEY.
"""

import os
import sys

from openai import OpenAI

from parlour import evaluation, frontends

if len(sys.argv) < 3:
    sys.exit(__doc__)
url, model = sys.argv[1:3]
game = sys.argv[3] if len(sys.argv) > 3 else "sevens"
deals = int(sys.argv[4]) if len(sys.argv) > 4 else 5

# The client itself tries again after a rate limit or a server's error.
client = OpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY") or "none", timeout=120)
tokens: list[int] = []


def reply(messages: list) -> str | None:
    completion = client.chat.completions.create(model=model, messages=messages)
    tokens.append(completion.usage.total_tokens if completion.usage else 0)
    return completion.choices[0].message.content


try:
    bot = frontends.TextBot(reply, workers=8, name=model)
    score = evaluation.evaluate(game, bot, against="novice", deals=deals)
except evaluation.BotFailed as failure:
    sys.exit(f"{failure}\nThe finished deals: {failure.score or 'none'}")
print(score)
print(f"A game: {len(tokens) / score.games:,.0f} calls, {sum(tokens) / score.games:,.0f} tokens")
