"""validate.py SCHEMA COMMAND: checks the JSON on stdin against that command's part of the schema."""

import json
import sys

import jsonschema

with open(sys.argv[1]) as file:
    schema = json.load(file)
command = sys.argv[2]
own = {**schema["properties"][command], "definitions": schema["definitions"]}
validator = jsonschema.Draft7Validator(own)
texts = sys.stdin.readlines() if command == "calls" else [sys.stdin.read()]
assert texts
for text in texts:
    validator.validate(json.loads(text))
