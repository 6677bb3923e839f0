import pytest

from explainer.texts.reading import ReadOptions, read_table


@pytest.fixture
def read(tmp_path):
    def call(content, name="texts.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, ReadOptions(**options))

    return call
