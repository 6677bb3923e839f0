from types import SimpleNamespace

from explainer.core import memory


def test_memory_is_given_back_when_it_has_grown_from_its_lowest_since_the_last_time(monkeypatch):
    held, heard, released = SimpleNamespace(rss=5 * memory.SLACK), [], []
    monkeypatch.setattr(memory.psutil, "Process", lambda: SimpleNamespace(memory_info=lambda: held))
    monkeypatch.setattr(memory, "_release", lambda: released.append(held.rss / memory.SLACK))
    report = memory.releasing_memory(lambda *progress: heard.append(progress))
    for done, size in enumerate([5.5, 6.5, 7, 8, 3, 3.5, 4.5]):
        held.rss = size * memory.SLACK
        report("Working", done, 7)
    assert released == [6.5, 8, 4.5]
    assert heard == [("Working", done, 7) for done in range(7)]
