"""A model behind any OpenAI-compatible server, against three novices.

python openai_server.py URL MODEL [GAME] [DEALS]

URL is the server's address, such as http://127.0.0.1:8000/v1. Put any API key in $OPENAI_API_KEY.
"""

import os
import sys
import time
from typing import Any

from openai import OpenAI
from openai.types.chat.chat_completion import Choice

from parlour import evaluation, frontends

if len(sys.argv) < 3:
    sys.exit(__doc__)
url, model = sys.argv[1:3]
game = sys.argv[3] if len(sys.argv) > 3 else "sevens"
deals = int(sys.argv[4]) if len(sys.argv) > 4 else 5

# After a rate limit or a server error, the client waits and tries again, for about a minute in all.
key = os.environ.get("OPENAI_API_KEY") or "none"
client = OpenAI(base_url=url, api_key=key, timeout=120, max_retries=10)
tokens: list[int] = []


def complete(messages: list) -> Choice:
    """Retry here too: some servers send errors with status 200, which the client does not retry."""
    for seconds in (0, 1, 2, 4, 8, 16):
        time.sleep(seconds)
        completion = client.chat.completions.create(model=model, messages=messages)
        if completion.choices:
            tokens.append(completion.usage.total_tokens if completion.usage else 0)
            return completion.choices[0]
    raise RuntimeError(f"the server sent no reply: {completion.to_json(indent=None)}")


def reply(messages: list) -> str | None:
    choice = complete(messages)
    if choice.finish_reason in ("length", "content_filter"):
        return None  # A reply that was cut off is not an answer, so the bot asks again.
    content: Any = choice.message.content
    if isinstance(content, list):  # Some servers send a list of text and thinking parts.
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content


try:
    bot = frontends.TextBot(reply, workers=8, name=model)
    score = evaluation.evaluate(game, bot, against="novice", deals=deals)
except evaluation.BotFailed as failure:
    sys.exit(f"{failure}\nThe finished deals: {failure.score or 'none'}")
print(score)
print(f"A game: {len(tokens) / score.games:,.0f} calls, {sum(tokens) / score.games:,.0f} tokens")
