from trajectories import spare_time
from trajectories.project import is_writing


def test_work_waits_only_within_the_context_and_while_it_is_told_to():
    answers = [True, True, False, True]
    with spare_time.giving_way(lambda: answers.pop(0)):
        spare_time.give_way()
    spare_time.give_way()
    assert answers == [True]


def test_endless_requests_do_not_hold_it_up_for_ever(monkeypatch):
    monkeypatch.setattr(spare_time, "GIVE_WAY_SECONDS", 0.01)
    asked = []
    with spare_time.giving_way(lambda: asked.append(1) or True):
        spare_time.give_way()
        asked.clear()
        spare_time.give_way()
    assert len(asked) == 1


def test_a_thread_knows_when_a_request_may_be_waiting_for_its_lock(project):
    with project.store.transaction():
        assert is_writing()
    assert not is_writing()
