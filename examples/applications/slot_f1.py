"""A custom metric: the F1 of the slots in a JSON answer, which also counts invented slots.

As a scorer it runs in the sandbox: `rase-host run --data ROWS --scorer slot_f1.py`.
Usage as a script: python slot_f1.py ENDPOINT MODEL ROWS, where each row has an `input` and a JSON
object as its `target`.
"""

import json
import sys


def slots(text: str) -> set[str]:
    try:
        found = json.loads(text[text.find("{") : text.rfind("}") + 1])
    except ValueError:
        return set()
    return {f"{name}={value}".lower() for name, value in found.items()}


def score(row: dict[str, str], answer: str) -> dict[str, object]:
    wanted, given = slots(row["target"]), slots(answer)
    return {
        "score": 2 * len(wanted & given) / max(len(wanted) + len(given), 1),
        "feedback": f"Missing: {sorted(wanted - given)}. Not wanted: {sorted(given - wanted)}.",
    }


if __name__ == "__main__":
    import rase

    endpoint, model, rows = sys.argv[1:4]
    result = rase.optimize(
        skill="Extract the details of the request as one JSON object.",
        scorer=__file__,
        data=rows,
        backend="openai",
        endpoint=endpoint,
        model=model,
        max_calls=160,
        max_reply_tokens=100,
    )
    print(result)
