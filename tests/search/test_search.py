"""Search by keyword: these tests have no model."""

import json
import sqlite3

import pytest
from freezegun import freeze_time
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.repos import Repo
from tests.support.search_samples import decide, found, past
from trajectories import api, times
from trajectories.errors import BadInput
from trajectories.parse import periods, words
from trajectories.search import candidates, keywords
from trajectories.search.search import QUERY_LIMIT

SPELLINGS = ["refreshToken", "refresh_token", "refresh token", "REFRESH-TOKEN", "refreshtoken"]


@pytest.mark.parametrize("recorded", SPELLINGS)
def test_an_identifier_is_found_however_it_is_spelled(project, recorded):
    past(project, "right", f"The {recorded} expires after a day")
    past(project, "other", "Refresh the page to see the colours")
    for asked in SPELLINGS:
        assert found(project, asked)[0] == "right", asked


def test_words_side_by_side_outrank_words_apart(project):
    past(project, "together", "Rotate the refresh token daily")
    past(project, "apart", "Refresh page, then copy token", when="2026-04-01")
    assert found(project, "refresh token") == ["together", "apart"]


@pytest.mark.parametrize(
    ("recorded", "asked"),
    [
        ("Moved the check to src/auth/session_store.py", "auth/session_store.py"),
        ("Migrated the database schema", "databse migraton"),
        ("Authentication is by header", "authent"),
        ("We chose it twice", "what did we choose"),
        ("Le café est fermé", "CAFE ferme"),
        ("Исправлена ошибка входа", "ошибка"),
        ("我们决定使用数据库连接池来提高性能", "为什么用连接池"),
        ("修复了死锁", "锁"),
        ("認証トークンの有効期限を延長しました", "トークン 期限"),
        ("認証トークンの有効期限を延長しました", "ﾄｰｸﾝ"),
        ("데이터베이스를 바꿨다", "데이터베이스"),
        ("升级Redis客户端", "redis"),
        ("प्रमाणीकरण ठीक किया", "प्रमाणीकरण"),
        ("เราเลือกใช้ฐานข้อมูลใหม่เพราะเร็วกว่า", "ฐานข้อมูล"),
        ("ພວກເຮົາເລືອກຖານຂໍ້ມູນໃໝ່", "ຂໍ້ມູນ"),
        ("យើងបានប្តូរមូលដ្ឋានទិន្នន័យថ្មី", "ទិន្នន័យ"),
        ("ဒေတာဘေ့စ်ကိုပြောင်းလိုက်သည်", "ဒေတာဘေ့စ်"),
        ("Sửa lỗi đăng nhập", "dang"),
        ("Serwer w Łodzi", "lodzi"),
        ("Moved to Lodz", "Łódź"),
        ("Die Größe stimmt", "grosse"),
        ("Νέα σύνδεση", "ΣΥΝΔΕΣΗ"),
        ("Исправлен счётчик", "счетчик"),
        ("تَمَّ إِصْلَاحُ الخطأ", "اصلاح"),
        ("שָׁלוֹם עולם", "שלום"),
        ("Ported to C++ with -O2", "c++ (NEAR -o2*) ^ AND"),
        ("To be or not to be", "to be or not"),
    ],
)
def test_it_finds(project, recorded, asked):
    past(project, "right", recorded)
    past(project, "other", "Painted shed green")
    assert found(project, asked) == ["right"]


def test_an_index_of_the_first_release_learns_to_fold(project, monkeypatch):
    past(project, "right", "Die Straße", "Νέα σύνδεση")
    with monkeypatch.context() as released:
        released.setattr(words, "indexed", str)
        released.setattr(keywords, "_READING", 0)
        assert found(project, "συνδεση") == []
    assert found(project, "συνδεση") == found(project, '"die strasse"') == ["right"]


def test_a_synonym_counts_but_less_than_the_word(project):
    past(project, "word", "Moved the cache folder")
    past(project, "synonym", "Moved the cache directory")
    past(project, "neither", "Moved the cache timeouts", when="2026-03-11")
    assert found(project, "cache folder") == ["word", "synonym", "neither"]


@pytest.mark.parametrize(
    ("recorded", "asked", "marked"),
    [
        ("Die Größe… des Cafés", "grosse cafe", ["Größe", "Cafés"]),
        ("เราใช้ฐานข้อมูลใหม่", "ฐานข้อมูล", ["ฐานข้อมูล"]),
        ("使用连接池来", "连接池", ["连接池"]),
    ],
)
def test_words_are_marked_as_they_were_written(project, recorded, asked, marked):
    past(project, "right", recorded)
    hit = api.search(project, asked).hits[0]
    assert [hit.snippet[start:end] for start, end in hit.highlights] == marked


def test_a_hit_shows_the_sentence_with_the_rarest_words(project):
    filler = "Nothing happens in this part. " * 20
    past(
        project, "long", f"The server starts. {filler}We chose jitter to spread the load. {filler}"
    )
    past(project, "others", *(f"The server starts in {n} seconds" for n in range(60)))
    hits = api.search(project, "server starts jitter").hits
    assert any(hit.snippet.startswith("…We chose jitter to spread the load.") for hit in hits)


def test_a_quoted_phrase_is_demanded(project):
    past(project, "exact", "Raised the connection pool size", "扩大数据库连接池")
    past(project, "scattered", "The pool drops a connection", "数据很多，库很小")
    for asked in ('"connection pool"', "size “connection pool”", '"数据库"', '"连接池"'):
        assert found(project, asked) == ["exact"], asked
    assert found(project, '"pool connection"') == []
    assert len(found(project, 'connection "pool')) == 2


def test_a_misremembered_phrase_does_not_sink_a_longer_question(project):
    past(project, "exact", "Raised the connection pool size")
    results = api.search(project, 'why was the "pool connection" size raised')
    assert [hit.trajectory_id for hit in results.hits] == ["traj_exact"]
    assert "the quotes were left out" in results.notices[-1]


@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.text(min_size=1) | st.text("\"'*^:()-+{}\\ _.aAND池\u0301²İß\0", min_size=1))
def test_any_text_is_a_query(project, query):
    past(project, "one", "a池 and İß")
    for hit in api.search(project, f"{query} .").hits:
        assert all(0 <= start < end <= len(hit.snippet) for start, end in hit.highlights)


@pytest.mark.parametrize("query", ["", " \n", "x" * (QUERY_LIMIT + 1)])
def test_an_empty_or_overlong_query_is_refused(project, query):
    with pytest.raises(BadInput):
        api.search(project, query)


def test_filters(project):
    past(
        project, "a", "cache one", type="decision", agent="codex", tags=["Speed"], files=["s/a.py"]
    )
    past(project, "b", "cache two", agent="claude-code/Explore", when="2026-05-01", files=["s2/b"])
    april = times.parse("2026-04-01")
    for filters in (
        {"types": ("Decision",)},
        {"agent": "codex"},
        {"tag": "speed"},
        {"file": "s/a.py"},
        {"file": "./s/"},
        {"file": "a.py"},
        {"until": april},
    ):
        assert found(project, "cache", **filters) == ["a"], filters
    for filters in ({"agent": "claude-code"}, {"agent": "explore"}, {"since": april}):
        assert found(project, "cache", **filters) == ["b"], filters
    active = api.new(project, "Cache three").trajectory.id
    assert found(project, "cache", status="Active") == [active.removeprefix("traj_")]
    assert (
        found(project, "cache", status="paused") == found(project, "cache", status="merged") == []
    )
    with pytest.raises(BadInput, match="not a status"):
        found(project, "cache", status="done")


def test_a_common_word_hides_nothing_old(project, monkeypatch):
    monkeypatch.setattr(candidates, "_POSTINGS", 0)
    monkeypatch.setattr(candidates, "_FEWEST_POSTINGS", 20)
    monkeypatch.setattr(candidates, "_BY_WORDS", 10)
    past(project, "old", "deploy the zebra", type="decision", when="2025-01-15")
    past(project, "decoy", "paint the zebra", type="decision")
    past(project, "noise", *(f"deploy {n}" for n in range(100)))
    assert found(project, "zebra deploy")[0] == "old"
    assert found(project, "deploy", types=("decision",)) == ["old"]
    assert found(project, "deploy in January 2025")[0] == "old"


@pytest.mark.parametrize(
    ("question", "first", "last"),
    [
        ("yesterday", "2026-06-16", "2026-06-16"),
        ("last week", "2026-06-08", "2026-06-14"),
        ("this month", "2026-06-01", "2026-06-30"),
        ("two months ago", "2026-04-01", "2026-04-30"),
        ("the past 3 days", "2026-06-14", "2026-06-17"),
        ("on Monday", "2026-06-15", "2026-06-15"),
        ("in March", "2026-03-01", "2026-03-31"),
        ("in Sept", "2025-09-01", "2025-09-30"),
        ("8th May, 2023", "2023-05-08", "2023-05-08"),
        ("May 2023", "2023-05-01", "2023-05-31"),
        ("2025-02-03", "2025-02-03", "2025-02-03"),
        ("during 2024", "2024-01-01", "2024-12-31"),
    ],
)
def test_a_named_time(question, first, last):
    period, _ = periods.named_in(f"what broke {question}?", times.parse("2026-06-17 15:00"))
    assert period == (times.parse(first), periods.end_of(last, 0) + 1)


@pytest.mark.parametrize("question", ["it may fail", "February 31, 2026", "port 2024", "2026-13"])
def test_what_names_no_time(question):
    assert periods.named_in(question, times.now())[0] is None


@freeze_time("2026-06-17")
def test_a_named_time_lifts_its_period(project):
    for name, when in (("march", "2026-03-10"), ("week", "2026-06-10"), ("now", "2026-06-16")):
        past(project, name, "Tuned the cache", when=when)
    assert found(project, "cache") == ["now", "week", "march"]
    assert found(project, "cache in March")[0] == "march"
    assert found(project, "cache last week")[0] == "week"
    assert found(project, "what did we do last week?") == ["week"]


def test_hits_are_grouped_and_highlighted(project):
    long = "Filler words here. " * 40 + "The sessionStore was retrying forever. " + "More. " * 40
    first, second = past(project, "one", long, "A retry in the session store")
    (hit,) = api.search(project, "session store retries").hits
    matches = {match.event_id: match for match in [hit, *hit.more]}
    assert set(matches) == {first.id, second.id}
    match = matches[first.id]
    assert [match.snippet[a:b] for a, b in match.highlights] == ["session", "Store", "retrying"]
    assert len(match.snippet) < 230


def test_the_current_decision_ranks_above_the_one_it_replaced(project):
    old = decide(project)["Queue"]
    api.new(project, "Scale up")
    new = api.decision(project, "Broker", "RabbitMQ", supersedes=old.id)
    hits = api.search(project, "postgres queue").hits
    assert [(hit.event_id, hit.replaced_by) for hit in hits] == [(new.id, ""), (old.id, new.id)]


def test_a_decision_whose_file_changed_says_so(repo, project):
    files = ["app.py", "/elsewhere/notes.md"]
    past(project, "sum", "Subtract in add", type="decision", files=files, when="2020-01-01")
    assert "changed since: app.py\n" in repo.run("search", "subtract").stdout


def test_the_index_follows_titles_merges_and_a_new_log(project):
    past(project, "a", "walrus")
    past(project, "b", "penguin")
    api.edit(project, "traj_a", title="Arctic")
    assert found(project, "arctic") == ["a"]
    api.edit(project, "traj_a", title="Polar")
    assert found(project, "arctic") == []
    api.merge(project, "traj_b", "traj_a")
    assert found(project, "penguin", status="completed") == ["a"]
    project.store.origin = "another"
    assert found(project, "walrus") == ["a"]


def test_dead_rows_are_cleared_out(project, monkeypatch):
    monkeypatch.setattr(keywords, "_DEAD_ROWS", 0)
    past(project, "a", "walrus")
    for n in range(12):
        api.edit(project, "traj_a", title=f"Title {n}")
        assert found(project, str(n)) == ["a"]
    index = sqlite3.connect(project.folder / "recall" / "index.sqlite")
    assert len(index.execute("SELECT rowid FROM word('title')").fetchall()) < 6


def test_a_garbled_index_is_made_again(repo, project):
    past(project, "a", "walrus")
    repo.run("index")
    (project.folder / "recall" / "index.sqlite").write_bytes(b"garbage" * 3000)
    assert repo.json("search", "walrus")[0]["trajectoryId"] == "traj_a"


def test_lessons_are_found_unless_they_are_withheld(project):
    kept = api.remember(project, "A walrus needs cold water")
    api.reject_lesson(project, api.remember(project, "Feed the walrus at noon").id)
    assert [hit.event_id for hit in api.search(project, "walrus").hits] == [kept.id]


def test_the_command(repo, project, tmp_path):
    decision = decide(project)["Money"]
    past(project, "theirs", "Their prices are floats", foreign=True, when="2026-03-10 15:00")
    past(Repo.create(tmp_path / "blog").project(), "far", "Prices of hosting")

    done = repo.run("search", "integer", "prices", "--json")
    best, theirs = json.loads(done.stdout)
    assert (best["trajectoryId"], best["type"]) == (decision.trajectory, "decision")
    assert "Integer cents" in best["snippet"]
    assert (best["foreign"], theirs["foreign"]) == (False, True)
    assert "keyword only" in done.stderr
    assert "Integer cents" in repo.run("show", best["eventId"]).stdout

    shown = repo.run("search", "prices", "--all-projects", "--until", "2026-03-10").stdout
    assert "[blog] Work" in shown
    assert "[shop] Work" in shown
    assert "· foreign" in shown
    assert "Money" not in shown


def test_index_says_when_the_model_cannot_be_downloaded(repo, project):
    past(project, "a", "walrus")
    done = repo.run("index")
    assert "could not be downloaded" in done.stderr
    assert "by keyword only" in done.stdout
