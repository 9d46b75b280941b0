"""Answers the plugin's questions: one request on standard input, one answer out."""

import json
import sys

from ..in_process import questions

if __name__ == "__main__":
    print(json.dumps(questions.answer("opencode", json.load(sys.stdin.buffer))))
