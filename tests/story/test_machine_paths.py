import pytest

from trajectories.story.machine_paths import MachinePaths

paths = MachinePaths({"/srv/people/ann.lee"}, {"/srv/people/ann.lee/shop"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cat /srv/people/ann.lee/shop/a.py /srv/people/ann.lee/b", "cat a.py ~/b"),
        ("cd /srv/people/ann.lee/shop", "cd ."),
        ("cc -I/srv/people/ann.lee/include -L/home/bob/lib", "cc -I~/include -L~/lib"),
        (r"error:\n/home/bob/a.c", r"error:\n~/a.c"),
        ("file:///Users/bob/a.html and /Users/bob.", "file://~/a.html and ~."),
        (r"C:\Users\Bob Ray\a.cs c:/users/bob/a /mnt/c/Users/bob/a", r"~\a.cs ~/a ~/a"),
        ("projects/-Users-bob-work/a C--Users-bob-work", "projects/~-work/a ~-work"),
        ("/tmp/claude-1/-srv-people-ann-lee-shop/a", "/tmp/claude-1/~-shop/a"),
        ("Ran `ls /srv/people/ann…` and `ls /home/bo…`", "Ran `ls ~…` and `ls ~…`"),
        ("a\n…\nople/ann.lee/notes", "a\n…\n~/notes"),
    ],
)
def test_no_home_folder_shows(text, expected):
    assert paths.removed_from(text) == expected


@pytest.mark.parametrize(
    "text", ["src/home/index.ts", "https://a.test/home/feed", "go-home-now", "/Users/Shared/a"]
)
def test_what_only_resembles_one_stays(text):
    assert paths.removed_from(text) == text
