"""Improves the two prompts of a pipeline that searches a handbook, and then routes a ticket.

Usage: python pipeline.py ENDPOINT MODEL [MAX_CALLS], with an OpenAI-compatible server such as
Ollama's http://127.0.0.1:11434/v1.
"""

import json
import re
import sys
import urllib.request
from pathlib import Path

import rase

ENDPOINT, MODEL = sys.argv[1:3]
MAX_CALLS = int(sys.argv[3]) if len(sys.argv) > 3 else 300
HANDBOOK = [
    "billing: charges, invoices, payment, cards, prices, tax, discounts and store credit",
    "shipping: delivery, parcels, couriers, tracking, addresses and late or lost orders",
    "returns: sending an item back, exchanges, refunds and damaged, faulty or wrong items",
    "account: passwords, signing in, email, profile, privacy and newsletters",
    "technical: the website or the app, errors, crashes, pages and buttons",
]
PROMPTS = {
    "search": "Name the topic of this ticket in a few words.\n\nTicket: {ticket}",
    "route": "Say which desk should take the ticket.\n\nHandbook: {passages}\nTicket: {ticket}",
}


def ask(prompt: str) -> tuple[str, int]:
    messages = [{"role": "user", "content": prompt}]
    body = {"model": MODEL, "messages": messages, "temperature": 0, "max_tokens": 12}
    request = urllib.request.Request(
        f"{ENDPOINT}/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as response:
        reply = json.load(response)
    return reply["choices"][0]["message"]["content"].strip(), reply["usage"]["total_tokens"]


def stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[a-z]{4,}", text.lower())}


def retrieve(query: str) -> str:
    return "; ".join(sorted(HANDBOOK, key=lambda entry: -len(stems(entry) & stems(query)))[:2])


def app(prompts: dict[str, str], row: dict[str, str]) -> rase.Output:
    query, search_tokens = ask(prompts["search"].format(ticket=row["ticket"]))
    passages = retrieve(query)
    desk, route_tokens = ask(prompts["route"].format(ticket=row["ticket"], passages=passages))
    trace = {
        "search": {"input": row["ticket"], "output": query},
        "desks found": re.findall(r"(\w+):", passages),
    }
    return rase.Output(desk, trace=trace, tokens=search_tokens + route_tokens)


def metric(row: dict[str, str], output: str) -> rase.Score:
    named = [desk for entry in HANDBOOK if (desk := entry.split(":")[0]) in output.lower()]
    return rase.Score(named == [row["category"]], feedback=f"The desk is {row['category']}.")


result = rase.optimize(
    prompts=PROMPTS,
    app=app,
    metric=metric,
    data=Path(__file__).parent.parent / "tickets.csv",
    backend="openai",
    endpoint=ENDPOINT,
    model=MODEL,
    context=2048,
    max_calls=MAX_CALLS,
)
print(result)
