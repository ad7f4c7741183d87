"""What each feature adds to the log-odds of each question. `benchmarks/decisions.py` fits them."""

from pathlib import Path


def _read() -> dict[str, dict[str, float]]:
    lines = Path(__file__).with_suffix(".tsv").read_text("utf-8").splitlines()
    (_, *questions), *rows = (line.split("\t") for line in lines)
    return {
        question: {row[0]: float(row[column]) for row in rows if row[column] != "0"}
        for column, question in enumerate(questions, 1)
    }


WEIGHTS = _read()
