"""Telling a repeated statement from a contradiction."""

import pytest

from trajectories.lessons import similarity


@pytest.mark.parametrize(
    ("one", "other", "relation"),
    [
        ("Always run the linter before committing", "run the linter before you commit.", "same"),
        ("Use pnpm, not npm", "Always use pnpm instead of npm", "same"),
        ("迁移之前必须先备份数据库", "迁移之前必须先备份数据库。", "same"),
        ("Use pnpm, not npm", "Use npm, not pnpm", "conflict"),
        ("Use pnpm for installs", "Use yarn for installs", "conflict"),
        ("Use tabs for indentation", "Use spaces for indentation", "conflict"),
        ("Never mock the database in tests", "Always mock the database in tests", "conflict"),
        ("Don't squash commits on merge", "Squash commits on merge", "conflict"),
        ("The cache is not safe to share", "The cache is safe to share", "conflict"),
        ("Prefer httpx over requests", "Prefer requests over httpx", "conflict"),
        ("The API timeout is 30 seconds", "The API timeout is 60 seconds", "conflict"),
        ("Run migrate before seed", "Run seed before migrate", "duplicate"),
        (
            "Billing tests need the sandbox flag and a running ledger stub",
            "Shipping tests need the sandbox flag and a running ledger stub",
            "duplicate",
        ),
        ("Migration 12 locks the orders table", "Migration 13 locks the orders table", ""),
        ("Never edit gen/a.py by hand", "Never edit gen/b.py by hand", ""),
        ("Use fixtures for tests", "Use pytest for tests", ""),
        ("Use pnpm, not npm", "Never use npm", ""),
        ("Never deploy on Fridays", "Deploy with the release script", ""),
    ],
)
def test_two_statements_compare_the_same_either_way_round(one, other, relation):
    assert similarity.compare(one, other) == similarity.compare(other, one) == relation
    assert not relation or set(similarity.bands(one)) & set(similarity.bands(other))


def test_entities_are_files_issues_packages_and_symbols():
    text = "For ENG-12, `pip install httpx` and call parse_price() in shop/cart.py, e.g. twice"
    assert similarity.entities(text) == ["shop/cart.py", "ENG-12", "httpx", "parse_price"]
