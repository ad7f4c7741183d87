"""A word that occurs nowhere else, to see which files some text has reached."""

WORD = "zanzibarquux"


def files_with_word(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in paths if WORD.encode() in path.read_bytes().lower()]
