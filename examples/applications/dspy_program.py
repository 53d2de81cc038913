"""Improves the instructions of a DSPy program.

Usage: python dspy_program.py ENDPOINT MODEL [MAX_CALLS]
"""

import sys
from pathlib import Path

import dspy

import rase

ENDPOINT, MODEL = sys.argv[1:3]
lm = dspy.LM(f"openai/{MODEL}", api_base=ENDPOINT, api_key="none", max_tokens=40, temperature=0)
dspy.configure(lm=lm)
program = dspy.Predict(dspy.Signature("ticket -> desk", "Route the shop's support ticket."))


def app(prompts: dict[str, str], row: dict[str, str]) -> object:
    candidate = program.deepcopy()
    for name, predictor in candidate.named_predictors():
        predictor.signature = predictor.signature.with_instructions(prompts[name])
    return candidate(ticket=row["ticket"]).desk


result = rase.optimize(
    prompts={name: step.signature.instructions for name, step in program.named_predictors()},
    app=app,
    metric=lambda row, desk: desk.strip().lower() == row["category"],
    data=Path(__file__).parent.parent / "tickets.csv",
    backend="openai",
    endpoint=ENDPOINT,
    model=MODEL,
    context=2048,
    max_calls=int(sys.argv[3]) if len(sys.argv) > 3 else 200,
)
print(result)
