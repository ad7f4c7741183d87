import json
import subprocess
import sys

import pytest

from trajectories import api, prices
from trajectories.app.activity import activity
from trajectories.model import Event, Tokens

SONNET = "claude-sonnet-4-5-20250929"
#: At $3, $15, $0.30 and $3.75 a million, and far past the tier for one long request.
USED = {"input": 10**6, "output": 10**6, "cache_read": 10**7, "cache_write": 4 * 10**6}


def spend(repo, model):
    api.record(repo.project(), Event(id="", ts=0, type="usage", content=model, raw=USED))


@pytest.mark.parametrize("model", [SONNET, "anthropic/claude-sonnet-4-5", "Claude-Sonnet-4-5"])
def test_totals_are_priced_at_the_base_rate(tmp_path, model):
    assert prices.estimate(tmp_path, {model: Tokens(**USED)}) == prices.Cost(36, [])


def test_bedrock_names_are_known(tmp_path):
    cost = prices.estimate(tmp_path, {f"us.anthropic.{SONNET}-v1:0": Tokens(**USED)})
    assert 36 <= cost.estimated_usd <= 40


@pytest.mark.parametrize("model", ["", "scripted", "<synthetic>", "claude-unheard-of"])
def test_an_unknown_model_has_no_cost(tmp_path, model):
    assert prices.estimate(tmp_path, {model: Tokens(**USED)}) is None


def test_kept_rates_spare_the_import_and_may_be_damaged(tmp_path):
    (tmp_path / "prices.json").write_text('{"edition": 3')
    assert prices.estimate(tmp_path, {SONNET: Tokens(1)}).amount == "under $0.01"
    code = (
        "import sys, pathlib; from trajectories import prices, model; "
        f"cost = prices.estimate(pathlib.Path(sys.argv[1]), {{{SONNET!r}: model.Tokens(10**6)}}); "
        "print(json.dumps([cost.amount, 'genai_prices' in sys.modules]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", f"import json; {code}", tmp_path])
    assert json.loads(printed) == ["$3.00", False]


def test_show_digest_and_activity_give_a_labelled_estimate(repo):
    repo.run("new", "Fix addition")
    spend(repo, "homemade")
    assert "$" not in repo.run("show").stdout + repo.run("digest").stdout
    assert activity(repo.project(), 7).cost is None

    spend(repo, SONNET)
    for words in (["show"], ["show", "--detail", "story"], ["digest"]):
        assert "Cost: $36.00, estimated at list prices, without homemade" in repo.run(*words).stdout
    assert repo.json("digest")["cost"] == {"estimatedUsd": 36, "unpriced": ["homemade"]}
    assert repo.json("show")["cost"] == repo.json("digest")["cost"]
    assert activity(repo.project(), 7).cost.amount == "$36.00"
