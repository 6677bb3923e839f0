from types import SimpleNamespace

from explainer.core import memory


def test_memory_is_given_back_when_it_has_grown_since_the_last_time_and_at_the_end(monkeypatch):
    held, made, released = SimpleNamespace(rss=5 * memory.SLACK), [], []

    def growing():
        for item in range(7):
            held.rss += 0.4 * memory.SLACK  # still in use, so giving back does not lower it
            made.append(item)
            yield item

    monkeypatch.setattr(memory.psutil, "Process", lambda: SimpleNamespace(memory_info=lambda: held))
    monkeypatch.setattr(memory, "release_free_memory", lambda: released.append(len(made)))
    assert list(memory.releasing_memory(growing())) == list(range(7))
    assert released == [3, 6, 7]
