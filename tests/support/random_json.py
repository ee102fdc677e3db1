"""Seeded JSON of any shape, for tests that no input crashes a reader. Hypothesis makes it far more slowly."""

import json


def random_json(random, leaves, names, *, depth=4, fields=4, nests_text=False):
    """With `nests_text`, a value may also be JSON inside a string."""
    kind = random.choice(["leaf", "leaf", "list", "object", "object", *["text"] * nests_text])
    if not depth or kind == "leaf":
        return random.choice(leaves)

    def inner():
        return random_json(random, leaves, names, depth=depth - 1, fields=fields, nests_text=nests_text)

    if kind == "list":
        return [inner() for _ in range(random.randint(0, 3))]
    if kind == "object":
        return {random.choice(names): inner() for _ in range(random.randint(0, fields))}
    return json.dumps(inner())
