"""Find a prompt under which google/flan-t5-small answers more questions than under the current one, and as briefly.

Needs `pip install torch transformers`, and downloads the model (300 MB). The questions are generated.
It writes prompts.db and prompts.html. Run it again to resume.
"""

import random
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import surearm as sa

MODEL = "google/flan-t5-small"
PROMPTS = {
    "current": "{question} {story}",
    "story first": "{story} {question}",
    "labelled": "Context: {story}\nQuestion: {question}\nAnswer:",
    "read and answer": "Read this and answer the question.\n\n{story}\n\n{question}",
    "one word": "{story}\n\n{question} Answer with one word.",
    "step by step": "{story}\n\n{question} Let's think step by step.",
}
NAMES = ["Ann", "Ben", "Carla", "David", "Emma", "Frank", "Grace", "Henry"]
PLACES = ["kitchen", "garden", "office", "garage", "cellar", "attic", "library"]


def make_case(number):
    """Three people move about, and the question is where one of them ends up."""
    rng = random.Random(number)
    people = rng.sample(NAMES, 3)
    moves = list(zip(rng.choices(people, k=4), rng.sample(PLACES, 4), strict=True))
    person = rng.choice(moves)[0]
    story = " Then ".join(f"{name} went to the {place}." for name, place in moves)
    return {"story": story, "question": f"Where is {person} now?", "answer": dict(moves)[person]}


CASES = [make_case(number) for number in range(400)]
tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModelForSeq2SeqLM.from_pretrained(MODEL)


def grade(arm, items):
    cases = [CASES[item] for item in items]
    inputs = tokenizer([PROMPTS[arm].format(**case) for case in cases], return_tensors="pt", padding=True)
    with torch.inference_mode():
        answers = tokenizer.batch_decode(model.generate(**inputs, max_new_tokens=24), skip_special_tokens=True)
    named = [[place for place in PLACES if place in answer.lower()] for answer in answers]
    return {
        "correct": [places[-1:] == [case["answer"]] for case, places in zip(cases, named, strict=True)],
        "chars": [len(answer) for answer in answers],
    }


design = sa.Design(
    PROMPTS,
    800,
    control="current",
    items=len(CASES),
    metric="correct",
    model=sa.Bernoulli(),
    guardrails=[sa.Guardrail("chars", target=30, direction="below", fixed=True)],
    rule="optimistic",
    stop_early=True,
    batch=16,
    title="A better prompt for flan-t5-small",
)
if not Path("prompts.db").exists():
    sa.Experiment.create("prompts.db", design).close()
result = sa.run("prompts.db", grade)
print(result)
result.report("prompts.html")
