#!/usr/bin/env python3
"""Gives the agent a tool, ext_weigh. Run it with: robotnode bridge ./scale.py"""

import json
import sys


def read_grams():
    return 41.0  # An example: read your own sensor here.


def weigh(unit="g"):
    grams_in = {"g": 1, "oz": 28.3495}
    if unit not in grams_in:
        raise ValueError(f"unit must be g or oz, not {unit!r}")
    return f"{read_grams() / grams_in[unit]:.3g} {unit}"


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


send(id=1, method="tools.register", params={
    "name": "weigh",
    "description": "Weigh what is on the scale.",
    "schema": {"type": "object", "properties": {"unit": {"type": "string", "enum": ["g", "oz"]}}},
})

for line in sys.stdin:
    message = json.loads(line)
    if message.get("method") != "tools.execute":
        continue  # The answer to tools.register. The bridge logs a refusal.
    try:
        result = {"content": weigh(**message["params"]["arguments"]), "is_error": False}
    except Exception as error:
        result = {"content": str(error), "is_error": True}
    send(id=message["id"], result=result)
